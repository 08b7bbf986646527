"""The command-line interface: click commands that parse arguments, call workflows and print the results."""
