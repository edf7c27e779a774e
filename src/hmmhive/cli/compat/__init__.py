"""The command lines of HMMER and zounds, for pipelines that call them by name."""
