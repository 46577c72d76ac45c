"""Why a server, or one of its tools, could not be used."""

from bot.council.text.wording import gist


class Unavailable(Exception):
    """The message is for anyone. `detail` is the server's own last line, for whoever runs it."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = gist(detail, 200)
