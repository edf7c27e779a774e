"""Search a database that `hmmhive serve --port` holds, as if it were local."""
