"""The application's use cases: the only entry point to storage and linking for the GUI and the CLI."""
