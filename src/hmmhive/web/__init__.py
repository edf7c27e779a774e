"""The HTTP door: an API with the routes of EBI's HMMER service, a job store and a page."""
