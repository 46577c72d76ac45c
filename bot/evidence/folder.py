"""A scope's folder, which seats can read and search and cannot get out of."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from bot import evidence
from bot.config.file import Limits
from bot.council.value import Refused


@dataclass(frozen=True)
class Folder:
    root: Path
    limits: Limits

    async def read(self, path: str) -> str:
        """A file's whole text, or a listing if `path` is a folder."""
        root = self.root.resolve()
        target = (root / path).resolve()
        if not target.is_relative_to(root) or not target.exists():
            raise Refused(f"There is no file {path!r}.")
        if target.is_dir():
            return "\n".join(sorted(child.name for child in target.iterdir()))
        data = await asyncio.to_thread(target.read_bytes)
        return (await evidence.extract(path, data, self.limits)).text or ""

    async def search(self, words: str) -> str:
        """The files whose names have these words."""
        names = (str(path.relative_to(self.root)) for path in self.root.rglob("*"))
        return "\n".join(name for name in names if words.casefold() in name.casefold())
