"""The `hmmhive` command."""
