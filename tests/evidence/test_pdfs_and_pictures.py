import pytest
from PIL import Image
from pypdf.annotations import Text
from pypdf.generic import NameObject, TextStringObject

from bot.evidence import Extract
from tests.evidence import samples
from tests.evidence.reading import extract, reason, text_of
from tests.evidence.samples import LINE, pdf, pdf_writer, saved, typed

SCAN = Extract(None, "application/pdf")


def printed_over_a_picture(*lines):
    writer = pdf_writer(None)
    writer.pages[0].merge_page(pdf_writer(typed(*lines)).pages[0])
    return saved(writer.write)


def protected(page, password):
    writer = pdf_writer(page)
    writer.encrypt(password, owner_password="owner", algorithm="AES-256")
    return saved(writer.write)


@pytest.mark.usefixtures("in_this_process")
async def test_a_scanned_page_among_others_is_marked_in_place():
    assert (await text_of("a.pdf", pdf(typed("One", "Two"), None, b""))).split("\n[PDF ") == [
        "[PDF page 1 of 3]\nOne\nTwo",
        "page 2 of 3]\n[Scan or drawing not shown: its words, if any, could not be read]\n",
        "page 3 of 3]\n",
    ]


@pytest.mark.usefixtures("in_this_process")
async def test_a_scan_has_no_text_even_with_a_scanners_stamp():
    assert await extract("a.pdf", pdf(None, b"", None)) == SCAN
    assert await extract("a.pdf", printed_over_a_picture("Scanned with a phone")) == SCAN


@pytest.mark.usefixtures("in_this_process")
async def test_a_picture_beside_text_is_marked():
    text = await text_of("a.pdf", printed_over_a_picture(LINE, LINE))
    assert text == f"[PDF page 1 of 1]\n[1 picture not shown]\n{LINE}\n{LINE}"


@pytest.mark.usefixtures("in_this_process")
async def test_form_values_comments_and_attachments_are_not_lost():
    writer = pdf_writer(typed("Order"))
    writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text="Too dear."))
    field = writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text=""))
    field[NameObject("/Subtype")] = NameObject("/Widget")
    field[NameObject("/T")], field[NameObject("/V")] = map(TextStringObject, ("Total", "£40"))
    writer.add_attachment("prices.csv", b"1,2")
    assert (await text_of("a.pdf", saved(writer.write))).splitlines() == [
        "[Attached file not shown: prices.csv]",
        "[PDF page 1 of 1]",
        "Order",
        "[Comment: Too dear.]",
        "[Field Total: £40]",
    ]


async def test_a_password_matters_only_if_it_is_needed_to_open_the_file():
    assert "Net 60" in await text_of("a.pdf", protected(typed("Net 60"), ""))
    assert "password" in await reason("a.pdf", protected(typed("Net 60"), "secret"))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP"])
async def test_an_image_has_the_media_type_of_its_bytes(format):
    read = await extract("screenshot.PNG", samples.image(format))
    assert read == Extract(None, f"image/{format.lower()}")


def two_frames(format):
    return samples.image(format, save_all=True, append_images=[Image.new("L", (40, 30))])


@pytest.mark.usefixtures("in_this_process")
async def test_a_phones_photo_with_a_second_frame_is_a_jpeg():
    assert await extract("photo.jpg", two_frames("MPO")) == Extract(None, "image/jpeg")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: samples.image(size=(8_001, 1)), "8,000 pixels a side"),
        (lambda: samples.image(size=(2_000, 2_000), compress_level=0), "3.75 MB"),
        (lambda: two_frames("GIF"), "animated"),
        (lambda: samples.image("JPEG", (400, 400))[:-500], "damaged"),
        (lambda: samples.image("TIFF"), "Save it as PNG or JPEG"),
        (lambda: samples.image("BMP"), "Save it as PNG or JPEG"),
        (lambda: pdf(*[b"0 0 9 9 re f"] * 101), "100 pages"),
        (lambda: protected(None, ""), "protected scan"),
    ],
)
@pytest.mark.usefixtures("in_this_process")
async def test_what_a_vendor_would_reject_is_refused_here(make, words):
    assert words in await reason("picture", make())
