"""Reference lists: local files of short forms and their meanings, indexed for lookup."""
