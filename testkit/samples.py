"""Files made to order, by the libraries that people's own tools resemble."""

import io
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pptx
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

MB = 2**20


def saved(save, **options):
    file = io.BytesIO()
    save(file, **options)
    return file.getvalue()


def image(format="PNG", size=(40, 30), **options):
    return saved(Image.linear_gradient("L").resize(size).save, format=format, **options)


def word(*paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return saved(document.save)


def workbook(**cells):
    book = openpyxl.Workbook()
    for address, value in cells.items():
        book.active[address] = value
    return saved(book.save)


def slides(*titles):
    deck = pptx.Presentation()
    for title in titles:
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    return saved(deck.save)


def typed(*lines):
    """The instructions for a PDF page with these lines."""
    shown = "".join(f"({line}) Tj T* " for line in lines)
    return f"BT /F1 12 Tf 14 TL 40 800 Td {shown}ET".encode()


def pdf_writer(*pages):
    """A page is its instructions, or None for a scan."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    for drawing in pages:
        if drawing is None:
            writer.append(PdfReader(io.BytesIO(image("PDF", (800, 1100)))))
            continue
        page, contents = writer.add_blank_page(595, 842), ContentStream(None, None)
        page[NameObject("/Resources")] = _pdf_value({"/Font": {"/F1": font}})
        contents.set_data(drawing)
        page.replace_contents(contents.flate_encode())
    return writer


def _pdf_value(value):
    if isinstance(value, str):
        return NameObject(value)
    return DictionaryObject({NameObject(key): _pdf_value(each) for key, each in value.items()})


def pdf(*pages):
    return saved(pdf_writer(*pages).write)


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return file.getvalue()


def edited(data, part, old, new):
    """An Office file with a stretch of one part replaced."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    assert old in parts[part]
    return zipped(parts | {part: parts[part].replace(old, new, 1)})


def in_word(xml):
    return edited(word(), "word/document.xml", b"<w:body>", b"<w:body>" + xml)


def in_sheet(xml):
    return edited(
        workbook(A1=1), "xl/worksheets/sheet1.xml", b"</sheetData>", xml + b"</sheetData>"
    )


def open_document(kind, body):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
        }
    )


def email(body, **attachments):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@example.com>", "Révised quote"
    message.set_content(body, cte="base64")
    for name, data in attachments.items():
        message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return message


def understated(data):
    """A zip whose directory claims that its largest part is tiny."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        size = max(part.file_size for part in package.infolist())
    return data.replace(size.to_bytes(4, "little"), (1_000).to_bytes(4, "little"))


LINE = "The quick brown fox jumps over the lazy dog, and then it does so all over again."
ROW = b"<row>" + b"<c><v>1234.5</v></c>" * 10 + b"</row>"
PARAGRAPH = f"<w:p><w:r><w:t>{LINE}</w:t></w:r></w:p>".encode()

# With the default limits. For each: how to make it, and words of the refusal.
PAST_LIMITS = {
    "large.txt": (lambda: b"a" * (20 * MB + 1), "20 MB a file"),
    "long.txt": (lambda: b"a" * 2_000_001, "2,000,000 characters"),
    "long.html": (lambda: f"<p>{LINE}</p>".encode() * 26_000, "2,000,000 characters"),
    "long.docx": (lambda: in_word(PARAGRAPH * 26_000), "2,000,000 characters"),
    "long.pptx": (lambda: slides(*[LINE * 1_000] * 26), "2,000,000 characters"),
    "long.xlsx": (lambda: in_sheet(ROW * 30_000), "2,000,000 characters"),
    "long.pdf": (lambda: pdf(*[typed(*[LINE] * 50)] * 520), "2,000,000 characters"),
    "tags.html": (lambda: b"<b></b>" * 1_000_000, "tags"),
    "tags.docx": (lambda: in_word(b"<w:p/>" * 2_000_000), "tags"),
    "bomb.docx": (lambda: in_word(b" " * 101 * MB), "100 MB"),
    "understated-bomb.xlsx": (lambda: understated(in_sheet(b" " * 101 * MB)), "damaged"),
    "wide.xlsx": (lambda: workbook(**{f"XFD{n}": 1 for n in range(1, 200)}), "2,000,000 char"),
    "many.zip": (lambda: zipped({f"{n}.txt": "a" for n in range(21)}), "21 files, over the limit"),
    "bomb.zip": (lambda: zipped({"a.txt": b" " * 101 * MB}), "100 MB"),
    "bomb.pdf": (lambda: pdf(b"q Q " * 10 * MB), "8 MB"),
    "many-bombs.pdf": (lambda: pdf(*[b"q Q " * MB] * 10), "30 MB"),
    "vast.png": (lambda: saved(Image.new("1", (10_000, 11_000)).save, format="PNG"), "400 MB"),
    "bomb.png": (lambda: saved(Image.new("1", (20_000, 20_000)).save, format="PNG"), "pixels"),
}
