"""NCBI BLAST+ as a backend of batches."""
