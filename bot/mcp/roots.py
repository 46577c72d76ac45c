"""The folders that an agent may name paths in."""

import os
from collections.abc import Sequence
from pathlib import Path

from bot.council.refusal import Refused
from bot.council.text.wording import gist, listed
from bot.evidence.private import is_private


class Roots:
    def __init__(self, named: Sequence[Path]) -> None:
        # Some hosts start every server in "/", and do not mean the whole disk by it.
        here = [] if Path.cwd() == Path("/") else [Path.cwd()]
        self.folders = list(dict.fromkeys(folder.resolve() for folder in (*here, *named)))

    def file(self, written: str) -> Path:
        path = self._inside(written)
        if not os.path.isfile(path):  # noqa: PTH113 `Path.is_file` raises on a name that is too long.
            raise Refused(
                f"{gist(written)!r} is not a file. Check it, or give a folder as `folder`."
            )
        return path

    def folder(self, written: str) -> Path:
        path = self._inside(written)
        if not os.path.isdir(path):  # noqa: PTH112
            raise Refused(
                f"{gist(written)!r} is not a folder. Check it, or give a file in `files`."
            )
        return path

    def _inside(self, written: str) -> Path:
        """With its links followed. A relative path is looked for in each root."""
        tried = [] if "\0" in written else [root / written for root in self.folders]
        path = Path(os.path.realpath(max(tried, key=os.path.lexists, default="/")))
        root = next((root for root in self.folders if path.is_relative_to(root)), None)
        if not root or not tried:
            roots = listed(map(str, self.folders), "or") or "a root, and there is none"
            raise Refused(
                f"{gist(written)!r} is outside the root. A path must lie under {roots}. "
                "The user can add a folder with `council mcp --root`."
            )
        if any(map(is_private, path.relative_to(root).parts)):
            raise Refused(f"{gist(written)!r} may hold keys, so no seat is given it. Leave it out.")
        return path
