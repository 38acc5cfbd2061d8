"""What vkml raises, and warns with."""


class Error(Exception):
    """A failure, with the command line's message."""

    __module__ = "vkml"


class Unsupported(Error):
    """The device lacks a feature, or has too low a limit. The command line would skip."""

    __module__ = "vkml"


class JobWarning(UserWarning):
    """What the command line would print as a warning."""

    __module__ = "vkml"
