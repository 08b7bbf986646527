"""Text normalization, tokenization, stop words and name comparison. Every layer may import this package."""
