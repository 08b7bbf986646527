"""The entry point of `python -m sflink_gui`."""

from sflink_gui.cli.main import main

main()
