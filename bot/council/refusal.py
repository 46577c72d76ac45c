"""The error by which a command or an input is turned down.

It has a module of its own so that a file parser's process can raise it without loading pydantic.
"""


class Refused(Exception):
    """A command or an input was turned down. The message names the cause and the fix."""
