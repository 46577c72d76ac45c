"""The zip that holds an Office file's parts."""

import io
import re
from collections.abc import Callable
from zipfile import ZipFile

from bot.council.refusal import Refused
from bot.evidence import kinds
from bot.evidence.bounds import Bounds, check_unpacked


def parts(package: ZipFile, pattern: str) -> list[str]:
    return [name for name in package.namelist() if re.fullmatch(pattern, name)]


def check(package: ZipFile, bounds: Bounds) -> None:
    check_unpacked(sum(part.file_size for part in package.infolist()), bounds.unpacked_bytes)
    if any(part.flag_bits & 1 for part in package.infolist()):
        raise Refused(kinds.LOCKED)
    if package.testzip():  # Also catches a part that is larger than it claims to be.
        raise Refused(kinds.DAMAGED)


def rewritten(data: bytes, pattern: str, change: Callable[[bytes], bytes]) -> bytes:
    """The package with these parts changed, for what a library would drop from them."""
    with ZipFile(io.BytesIO(data)) as old:
        changed = {}
        for name in parts(old, pattern):
            if (after := change(before := old.read(name))) != before:
                changed[name] = after
        if not changed:
            return data
        with ZipFile(copy := io.BytesIO(), "w") as new:
            for name in old.namelist():
                new.writestr(name, changed.get(name) or old.read(name))
    return copy.getvalue()
