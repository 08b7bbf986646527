"""sflink: link short forms to long forms, with the evidence in view."""

__version__ = "0.1.0"
