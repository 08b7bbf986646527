"""What a text says about acronyms: mentions of a list's forms, definitions and usage counts. No I/O."""
