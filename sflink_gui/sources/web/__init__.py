"""Web search services: one HTTP client with rate limits and retries, and a module per service."""
