"""The full-text index (tantivy) of a user's documents."""
