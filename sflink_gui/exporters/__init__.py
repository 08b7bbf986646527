"""Writers for the export formats: one module per format, all listed in `registry`."""
