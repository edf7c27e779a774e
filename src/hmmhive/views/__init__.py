"""What is derived from a result, for every door alike."""
