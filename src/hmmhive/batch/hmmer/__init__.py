"""Our own engine as a backend of batches."""
