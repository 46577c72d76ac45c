"""Zip files: a plain archive, and the package that holds an Office file's parts.

Nothing in one is ever written to disk.
"""

import io
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

from bot import resources
from bot.council.refusal import Refused
from bot.evidence import kinds
from bot.evidence.bounds import SEND_LESS, Bounds, PastLimit, check_unpacked
from bot.evidence.formats import Extract, Part
from bot.evidence.kinds import ZIP

# What an operating system adds, and the person never saw.
CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.git/|\._|(\.DS_Store|Thumbs\.db|desktop\.ini)$)")
NAMED_IN_UTF8 = 0x800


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


def read_archive(zipped: ZipFile, bounds: Bounds) -> Extract:
    """Return an archive's files as parts, each to be read in its turn."""
    members = [m for m in zipped.infolist() if not m.is_dir() and not CLUTTER.search(m.filename)]
    if not members:
        raise Refused("it is an empty archive. Pack it again")
    if len(members) > bounds.files:
        raise PastLimit(
            f"it holds {len(members):,} files, over the limit of {bounds.files} a council. "
            + SEND_LESS
        )
    check(zipped, bounds)
    return Extract(None, ZIP, tuple(_member(zipped, member) for member in members))


def _member(zipped: ZipFile, member: ZipInfo) -> Part:
    name = member.filename
    if not member.flag_bits & NAMED_IN_UTF8:  # Then it is in its maker's own encoding.
        name = resources.as_text(name.encode("cp437"))
    path = PurePosixPath(name.replace("\\", "/").lstrip("/"))
    if any(map(kinds.is_private, path.parts)):
        return Part(str(path), problem="such a file can hold keys. If it is safe, send it alone")
    return Part(str(path), zipped.read(member))
