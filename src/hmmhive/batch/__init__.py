"""Batches: many queries, searched in chunks by workers that may die, into one store."""
