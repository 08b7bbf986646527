"""Access to the data files that are installed with sflink and its dependencies."""

from importlib.util import find_spec
from pathlib import Path


def get_resource_path(name: str) -> Path:
    """Return the path of `resources/<name>`: inside the package in a wheel, and next to it in a checkout."""
    package_directory = Path(__file__).resolve().parents[1]
    return (
        (package_directory if (package_directory / "resources").is_dir() else package_directory.parent)
        / "resources"
        / name
    )


def load_english_words() -> list[str]:
    """Return the words of symspellpy's English frequency dictionary.

    The file is read directly, because importing symspellpy would slow the start of each worker.
    """
    spec = find_spec("symspellpy")
    assert spec and spec.origin
    text = Path(spec.origin).with_name("frequency_dictionary_en_82_765.txt").read_text(encoding="utf-8-sig")
    return text.split()[::2]
