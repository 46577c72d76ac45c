"""One upload that holds several files."""

import pytest

from bot.config.settings import Limits
from bot.evidence import uploads
from testkit import samples

pytestmark = pytest.mark.usefixtures("in_this_process")


async def read(name, data, **limits):
    contents = await uploads.read(name, data, Limits(**limits))
    return {name: read.text for name, _, read in contents.files}, contents.unreadable


async def test_a_zip_gives_its_files_and_names_those_that_it_cannot():
    data = samples.zipped(
        {
            "docs/": "",
            "docs/café.txt": "Net 60",
            "__MACOSX/docs/._café.txt": b"\0",
            "docs/.DS_Store": b"\0",
            ".env": "KEY=hunter2",
            "large.txt": "a" * 20_000,
            "more.zip": samples.zipped({"costs.csv": "a,b"}),
        }
    )
    files, unreadable = await read("a.zip", data, file_megabytes=0.01)
    assert files == {"a.zip/docs/café.txt": "Net 60", "a.zip/more.zip/costs.csv": "a,b"}
    assert unreadable == [
        "a.zip/.env could not be read: such a file can hold keys. If it is safe, send it alone",
        "a.zip/large.txt could not be read: it is over the limit of 0.01 MB a file",
    ]


async def test_zips_in_a_zip_share_the_limit_on_files():
    inner = samples.zipped({"a.txt": "a", "b.txt": "b", "c.txt": "c"})
    files, unreadable = await read("z", samples.zipped({"x.txt": "x", "y.zip": inner}), files=3)
    assert list(files) == ["z/x.txt", "z/y.zip/a.txt", "z/y.zip/b.txt"]
    assert unreadable == [
        "1 file of z/y.zip could not be read, since a council holds at most 3: c.txt"
    ]


async def test_an_email_gives_its_headers_its_body_once_and_its_attachments():
    message = samples.email("It is €1,200.")
    message.add_alternative("<p>It is <b>€1,200</b>.", subtype="html", charset="cp1252")
    message.get_body().add_related(samples.image(), "image", "png", cid="<logo>")
    message.add_attachment(b"a,b", "text", "csv", filename="costs.csv")
    message.add_attachment(samples.email("It was €900.", old_txt=b"Net 30"))
    files, unreadable = await read("a.eml", bytes(message))
    headers = "From: Zoë <zoe@example.com>\nSubject: Révised quote\n\n"
    assert files == {
        "a.eml": f"{headers}It is **€1,200**.\n[Small picture not shown: attachment.png]\n"
        f"[Attachment: costs.csv]\n[Attached email]\n{headers}It was €900.\n[Attachment: old.txt]",
        "a.eml/costs.csv": "a,b",
        "a.eml/old.txt": "Net 30",
    }
    assert unreadable == []
