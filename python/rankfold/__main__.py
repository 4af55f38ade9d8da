"""The `rankfold` command, and `python -m rankfold`."""

import os
import signal
import sys
from typing import NoReturn

from rankfold._command import COMMAND


def main() -> NoReturn:
    """Becomes the compiled command, so that signals and the exit status are its own."""
    # Python ignores these, and every rank would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, [COMMAND, *sys.argv[1:]])


if __name__ == "__main__":
    main()
