"""Standard output and error that can fail, as on a full disk or a closed pipe."""

import io
import os
import sys
from typing import Any, TextIO


class OutputFailed(BaseException):
    """Like Ctrl-C it stops the command, so nothing may take it for the failure of one message."""

    def __init__(self, error: OSError) -> None:
        self.error = error


class _Output(io.FileIO):
    """Fails once. What is flushed on the way out then goes nowhere."""

    failed = False

    def write(self, data: Any) -> int:
        if self.failed:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self.failed = True
            raise OutputFailed(error) from None


class _Errors(io.FileIO):
    """Never fails: there is nowhere left to say so, and a lost log must not stop a server."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def guard() -> None:
    sys.stdout = _through(_Output, sys.stdout, errors="replace")
    sys.stderr = _through(_Errors, sys.stderr, errors="backslashreplace")


def _through(file: type[io.FileIO], stream: Any, errors: str) -> TextIO:
    if stream is None:  # It was closed before we started. Writing to this one fails too.
        stream = os.fdopen(os.open(os.devnull, os.O_RDONLY), closefd=False)
    return io.TextIOWrapper(
        io.BufferedWriter(file(stream.fileno(), "w", closefd=False)),
        encoding=stream.encoding,
        errors=errors,
        line_buffering=stream.line_buffering or stream.write_through,
    )
