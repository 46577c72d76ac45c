"""The templates and manifests that ship with the product, and text from any file."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bot.council.value import Refused

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parent
# An editable install holds copies, so a checkout's own files come first.
_ROOT = _PACKAGE.parent if (_PACKAGE.parent / "templates" / "room").is_dir() else _PACKAGE
TEMPLATES, MANIFESTS = _ROOT / "templates", _ROOT / "manifests"


def as_text(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data).best()
    if match is None:
        raise Refused("it is not text in any encoding that Council knows. Save it as UTF-8")
    return str(match)


@cache
def personas() -> dict[str, str]:
    """The preset personas, in the order in which they are handed out."""
    files = sorted((TEMPLATES / "personas").glob("*.md"))
    return {file.stem.partition("-")[2]: file.read_text("utf-8").strip() for file in files}


@cache
def templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    return Environment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html"], default_for_string=False),
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
