"""One module per search service, and the base classes that related services share."""
