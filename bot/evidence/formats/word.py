"""A Word document as Markdown, with its tracked changes accepted."""

import io
from collections.abc import Iterator

import mammoth

from bot.evidence.formats import html, not_shown


def lines(data: bytes) -> Iterator[str]:
    document = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map="comment-reference => sup",  # Without a style, comments are left out.
        include_embedded_style_map=False,  # A document's own map could hide its text.
        convert_image=mammoth.images.img_element(lambda image: {}),
    )
    if any("oMath" in warning.message for warning in document.messages):
        yield not_shown("Equations")
    yield html.as_markdown(document.value)
