import gzip
import random

import pytest

from bot.evidence import PastLimit
from bot.evidence.kinds import COMPOUND
from testkit import samples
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
    "old.doc": (lambda: compound("WordDocument"), "damaged"),
    "mail.msg": (lambda: compound("__substg1.0_"), "Save it as .eml"),
    "art.kra": (lambda: samples.zipped({"mimetype": "art"}), "Send it as text, PDF"),
    "empty.zip": (lambda: samples.zipped({}), "empty archive"),
    "logs.gz": (lambda: gzip.compress(b"Terms"), "Send a .zip"),
    "call.mp4": (lambda: b"\0\0\0\x18ftypmp42", "Send a transcript"),
}


@pytest.mark.parametrize("name", UNREADABLE)
async def test_the_reason_names_the_cause(name, in_this_process):
    make, words = UNREADABLE[name]
    assert words in await reason(name, make())


@pytest.mark.parametrize("name", samples.PAST_LIMITS)
async def test_the_reason_names_the_limit(name):
    make, words = samples.PAST_LIMITS[name]
    assert words in await reason(name, make())


@pytest.mark.parametrize(("name", "make"), [("a.txt", str.encode), ("a.docx", samples.word)])
async def test_the_limit_on_characters_is_a_setting_and_is_exact(name, make):
    text = await text_of(name, data := make("é&" * 25))
    assert await text_of(name, data, file_characters=len(text)) == text
    with pytest.raises(PastLimit, match=f"limit of {len(text) - 1} characters"):
        await extract(name, data, file_characters=len(text) - 1)


async def test_raising_a_limit_raises_the_bounds_behind_it():
    data = samples.in_sheet(b"<!--" + b" " * 101 * samples.MB + b"-->")
    assert (await text_of("a.xlsx", data, file_megabytes=40)).endswith("\n1")
