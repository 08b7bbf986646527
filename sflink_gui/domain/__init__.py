"""Data types, errors, progress reporting and queue rules shared by the other layers. No I/O."""
