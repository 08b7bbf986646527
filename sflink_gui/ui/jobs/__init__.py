"""Background jobs: running work in threads, scheduling it, and displaying its progress."""
