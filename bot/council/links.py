"""The links in what a person wrote. Each is read as an upload is."""

import re

from bot.council.charter import Upload
from bot.council.wording import gist

MOST = 10
LINK, COUNCIL = "link:", "council:"  # How the source of each kind starts.
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_FOUND = re.compile(
    r"(?P<url>\bhttps?://[^\s<>\"|]{1,2000})|\bcouncil (?P<id>[a-z][2-9][a-z2-9]{2,10})\b", re.I
)


def found(text: str, by: str, key: str = "") -> tuple[Upload, ...]:
    """`by` is the id of the operator on whose word they are read. A link in code is only code."""
    uploads = []
    for match in _FOUND.finditer(_CODE.sub(" ", text)):
        if id := (match["id"] or "").lower():
            uploads.append(Upload(name=f"Council {id}", source=COUNCIL + id, by=by, key=key))
        else:
            url = address(match["url"])
            uploads.append(Upload(name=gist(url, 200), source=LINK + url, by=by, key=key))
    return tuple(dict.fromkeys(uploads))


def address(written: str) -> str:
    """Without a password, a fragment, or the end of the sentence that it stands in."""
    url = written.partition("#")[0]
    while url[-1] in ".,;:!?'’”*_~]" or (url[-1] == ")" and url.count(")") > url.count("(")):
        url = url[:-1]
    return re.sub(r"^(\w+://)[^/?]*@", r"\1", url)


def is_link(upload: Upload) -> bool:
    return upload.source.startswith((LINK, COUNCIL))
