"""What kind of file this is: which reader it needs, and whether it is one that holds keys.

Its first bytes decide the reader, and its name only where they cannot.
"""

import re
from pathlib import PurePath
from typing import Literal

from bot.council.refusal import Refused

# The modules of `formats`.
Kind = Literal["plain", "html", "pdf", "picture", "office", "document", "mail", "notebook"]

DAMAGED = "it is damaged, or not what its name says. Open it, save a fresh copy and send that"
LOCKED = "it is protected by a password. Save a copy without one"
UNKNOWN = "Council does not read this kind of file. Send it as text, PDF, Word or Excel"
ARCHIVE = "it is an archive that Council does not open. Send a .zip, or the files that matter"
ZIP = "application/zip"
COMPOUND = b"\xd0\xcf\x11\xe0"  # How old Office files start, and new ones with a password.

SIGNATURES: dict[bytes, Kind] = {
    rb"\s{0,1024}%PDF-\d": "pdf",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP": "picture",
    rb"II\*\0|MM\0\*|BM....\0\0\0\0|....ftyp(hei|mif1|avif)": "picture",
    rb"PK\x03\x04|PK\x05\x06|" + COMPOUND: "office",  # And any other zip.
    rb"\{\\rtf": "document",
    rb"\s*<div class=.quip-canvas-content": "html",  # A canvas from Slack.
}
UNREAD = {
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|.{257}ustar[\0 ]": ARCHIVE,
    rb"\0...ftyp|ID3[\x02-\x04]|OggS\0|RIFF....(WAVE|AVI )|\x1aE\xdf\xa3": (
        "it is sound or video. Send a transcript or a screenshot"
    ),
}
BY_NAME: dict[str, Kind] = {
    ".pdf": "pdf",  # Some have other bytes before their signature.
    ".eml": "mail",
    ".ipynb": "notebook",
}
NEVER_TEXT = {
    ".zip",
    ".odt",
    ".ods",
    ".heic",
    ".docx",
    ".xlsx",
    ".pptx",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".webp",
}
PAGE_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|table)", re.IGNORECASE)
_PRIVATE = re.compile(
    r"""\.env.* | .*\.env | \.flaskenv | \.dev\.vars | \.secrets?(\..*)? | \.vault[-_].*
    | \.(git|hg|svn|ssh|gnupg|aws|azure|kube|docker|config|local|terraform|direnv)
    | \.(git-credentials|netrc|npmrc|yarnrc(\.yml)?|pypirc|pgpass|my\.cnf|htpasswd|s3cfg|boto)
    | \..*_history | id_(rsa|dsa|ecdsa|ed25519) | .*\.(pem|key|p12|pfx|tfstate)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def identify(name: str, data: bytes) -> Kind:
    head, suffix = data[:2048], PurePath(name.strip()).suffix.lower()
    if not head:
        return "plain"
    for signature, kind in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    for signature, reason in UNREAD.items():
        if re.match(signature, head, re.DOTALL):
            raise Refused(reason)
    if suffix in BY_NAME:
        return BY_NAME[suffix]
    if suffix in NEVER_TEXT:
        raise Refused(DAMAGED)
    # Many an "export to Excel" is a web page.
    disguised = suffix in ("", ".xls", ".doc") and PAGE_START.match(head)
    return "html" if disguised or suffix in (".html", ".htm", ".xhtml") else "plain"


def is_private(name: str) -> bool:
    """Whether a file or folder has the name of one that holds keys.

    Nobody means to share those along with their neighbours.
    """
    return bool(_PRIVATE.fullmatch(name))
