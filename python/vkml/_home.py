"""Where the program and the C library are."""

import os


def home(name: str) -> str:
    """A file of the wheel's own vkml, or of the one that VKML_HOME names."""
    folder = os.environ.get("VKML_HOME") or os.path.join(os.path.dirname(__file__), "home")
    return os.path.abspath(os.path.join(folder, name))
