"""Apart from `value`, so that each parser's process need not load pydantic to raise it."""


class Refused(Exception):
    """A command or an input was turned down. The message names the cause and the fix."""
