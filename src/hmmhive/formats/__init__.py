"""Readers for sequences, profiles and alignments."""
