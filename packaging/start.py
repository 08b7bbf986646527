"""Set sflink up in this checkout, and open it or test it. Needs only Python.

python3 packaging/start.py [sflink's arguments]
python3 packaging/start.py --test [pytest's arguments]
"""

# This file uses only syntax that any Python can parse, so that an old one reaches the version check.
import os
import subprocess
import sys


def main(arguments):
    """Prepare .venv, and replace this process with sflink or, after --test, with pytest."""
    # Imported after the version check, since these modules use newer syntax.
    from environment import CHECKOUT, prepare_environment
    from system_packages import require_qt_libraries

    is_test_run = arguments[:1] == ["--test"]
    if is_test_run or is_window_command(arguments):
        require_qt_libraries(on_screen=not is_test_run)
    python = prepare_environment(CHECKOUT / ".venv", ".[dev]" if is_test_run else ".")
    if is_test_run:
        os.chdir(CHECKOUT)
    # With -P, a stray click.py in the current directory cannot shadow the library.
    command = [str(python), "-P", "-m", "pytest" if is_test_run else "sflink_gui"]
    command += arguments[1:] if is_test_run else arguments
    if os.name == "nt":
        # On Windows, exec would return the console at once and lose the exit status.
        sys.exit(subprocess.call(command))
    os.execv(python, command)


def is_window_command(arguments):
    """Return whether `arguments` open the window. Other commands must work without Qt's system libraries."""
    command_name = arguments[0] if arguments else "open"
    return command_name == "open" or not (
        command_name.isalpha() or command_name in ("-h", "--help", "--version")
    )


if __name__ == "__main__":
    if sys.version_info < (3, 15):
        sys.exit(
            "sflink needs Python 3.15 or newer, and this is " + sys.version.split()[0] + ". "
            "Install a newer one from https://www.python.org/downloads/ and run this command with it."
        )
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
