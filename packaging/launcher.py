"""The entry point of the stand-alone app."""

import multiprocessing
import os
import sys

multiprocessing.freeze_support()  # A worker process runs this same program, and stops here.

from sflink_gui.cli.main import main  # noqa: E402

if sys.platform == "linux":
    # PyInstaller points these at the app's own libraries, which would break the browser or the PDF viewer
    # that a snippet's link opens. This process no longer needs them.
    for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
        os.environ.pop(name, None)
    if "LD_LIBRARY_PATH_ORIG" in os.environ:
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
    # A worker does need them, and this makes it set them again.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

main()
