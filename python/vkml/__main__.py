"""The `vkml` command, and `python -m vkml`."""

import os
import signal
import sys

from ._home import home


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # which Python ignores, and would pass on so
    os.execv(home("vkml"), ["vkml", *sys.argv[1:]])


if __name__ == "__main__":
    main()
