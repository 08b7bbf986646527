"""Build the stand-alone app for this system, into dist/: python3 packaging/build_app.py"""

import subprocess
import sys

from environment import CHECKOUT, prepare_environment
from system_packages import require_qt_libraries

if __name__ == "__main__":
    # PyInstaller copies the system libraries that it finds Qt using, so they must be here.
    require_qt_libraries(on_screen=True)
    # A separate environment, so that no development tool ends up in the app.
    python = prepare_environment(CHECKOUT / "build" / "venv", ".[app]")
    command = [str(python), "-m", "PyInstaller", "--noconfirm", "--log-level=WARN", "packaging/sflink.spec"]
    if exit_status := subprocess.call(command, cwd=CHECKOUT):
        sys.exit(exit_status)
    print(f"The app is in {CHECKOUT / 'dist'}.")
