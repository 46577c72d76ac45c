"""The files of a zip. None is ever written to disk."""

import re
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

from bot import resources
from bot.council.refusal import Refused
from bot.evidence import private
from bot.evidence.bounds import SEND_LESS, Bounds, PastLimit
from bot.evidence.formats import Extract, Part, package
from bot.evidence.kinds import ZIP

# What an operating system adds, and the person never saw.
CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.git/|\._|(\.DS_Store|Thumbs\.db|desktop\.ini)$)")
NAMED_IN_UTF8 = 0x800


def read(zipped: ZipFile, bounds: Bounds) -> Extract:
    members = [m for m in zipped.infolist() if not m.is_dir() and not CLUTTER.search(m.filename)]
    if not members:
        raise Refused("it is an empty archive. Pack it again")
    if len(members) > bounds.files:
        raise PastLimit(
            f"it holds {len(members):,} files, over the limit of {bounds.files} a council. "
            + SEND_LESS
        )
    package.check(zipped, bounds)
    return Extract(None, ZIP, tuple(_part(zipped, member) for member in members))


def _part(zipped: ZipFile, member: ZipInfo) -> Part:
    name = member.filename
    if not member.flag_bits & NAMED_IN_UTF8:  # Then it is in its maker's own encoding.
        name = resources.as_text(name.encode("cp437"))
    path = PurePosixPath(name.replace("\\", "/").lstrip("/"))
    if any(map(private.is_private, path.parts)):
        return Part(str(path), problem="such a file can hold keys. If it is safe, send it alone")
    return Part(str(path), zipped.read(member))
