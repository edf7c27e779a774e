"""hmmpgmd's socket protocol: requests, replies and the server. See docs/protocol.md."""

DEFAULT_CLIENT_PORT, DEFAULT_WORKER_PORT = 51371, 51372
