import gzip
import random

import pytest

from bot.evidence import PastLimit
from bot.evidence.kinds import COMPOUND
from tests.evidence import samples
from tests.evidence.reading import extract, reason, text_of


def compound(stream):
    return COMPOUND.ljust(1_024, b"\0") + stream.encode("utf-16-le")


UNREADABLE = {
    "blank.txt": (lambda: b" \r\n\r\n", "it is empty"),
    "blank.docx": (samples.word, "it is empty"),
    "blank.pdf": (lambda: samples.pdf(b""), "pages are blank"),
    "app.html": (lambda: b"<script>start()</script>", "Print it to PDF"),
    "noise.txt": (lambda: random.Random(1).randbytes(4_000), "Save it as UTF-8"),
    "cut.docx": (lambda: samples.word("Terms")[:-200], "damaged"),
    "cut.pdf": (lambda: samples.pdf(samples.typed("Terms"))[:200], "damaged"),
    "broken.xlsx": (lambda: samples.in_sheet(b"<row><c><v>1</v"), "damaged"),
    "sign-in.xlsx": (lambda: b"<html>Please sign in</html>", "not what its name says"),
    "locked.xlsx": (lambda: compound("EncryptedPackage"), "password"),
    "old.doc": (lambda: compound("WordDocument"), "Save it as .docx"),
    "old.ppt": (lambda: compound("PowerPoint Document"), "Save it as .pptx"),
    "letter.doc": (lambda: rb"{\rtf1 Terms}", "Save it as .docx"),
    "letter.odt": (lambda: samples.zipped({"mimetype": "text"}), "Send it as text, PDF"),
    "logs.zip": (lambda: samples.zipped({"a.log": "Terms"}), "Unpack it"),
    "logs.gz": (lambda: gzip.compress(b"Terms"), "Unpack it"),
    "call.mp4": (lambda: b"\0\0\0\x18ftypmp42", "Send a transcript"),
}


@pytest.mark.parametrize("name", UNREADABLE | samples.PAST_LIMITS)
async def test_the_reason_names_the_cause_or_the_limit(name):
    make, words = (UNREADABLE | samples.PAST_LIMITS)[name]
    assert words in await reason(name, make())


@pytest.mark.parametrize(("name", "make"), [("a.txt", str.encode), ("a.docx", samples.word)])
async def test_the_limit_on_characters_is_a_setting_and_is_exact(name, make):
    text = "é&" * 25
    assert await text_of(name, make(text), file_characters=50) == text
    with pytest.raises(PastLimit, match="limit of 49 characters"):
        await extract(name, make(text), file_characters=49)


async def test_raising_a_limit_raises_the_bounds_behind_it():
    data = samples.in_sheet(b"<!--" + b" " * 101 * samples.MB + b"-->")
    assert (await text_of("a.xlsx", data, file_megabytes=40)).endswith("\n1")
