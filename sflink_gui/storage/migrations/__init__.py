"""One module for each project format version, and the runner that applies them."""
