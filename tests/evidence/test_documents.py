import io
import json

import docx
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from testkit import samples
from testkit.samples import saved
from tests.evidence.reading import extract, place, text_of

BOX = (0, 0, 900_000, 900_000)


@pytest.mark.usefixtures("in_this_process")
async def test_word_keeps_its_structure_and_its_margins():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft, do not sign"
    document.add_heading("Terms", 1)
    paragraph = document.add_paragraph("max_load is 10")
    paragraph.add_run("2").font.superscript = True
    document.add_comment(paragraph.runs, "Legal disagrees.")
    table = document.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0))
    cells = {(0, 0): "Region", (0, 1): "Sales", (1, 0): "A|B", (1, 1): "5", (2, 1): "7"}
    for cell, text in cells.items():
        table.cell(*cell).text = text
    table.cell(2, 1).paragraphs[0].add_run().add_picture(io.BytesIO(samples.image()))

    text = await text_of("terms.docx", saved(document.save))
    assert "# Terms\n\nmax_load is 10<sup>2</sup>[Comment: Legal disagrees.]" in text
    assert (
        "| Region | Sales |\n| --- | --- |\n| A\\|B | 5 |\n|  | 7[Picture not shown] |\n"
    ) in text
    assert (place(text, "Sales"), place(text, "Draft")) == ("under “Terms”", "a page header")
    assert text.endswith("[Page header: Draft, do not sign]")


@pytest.mark.usefixtures("in_this_process")
async def test_word_takes_tracked_changes_as_accepted_and_keeps_equations():
    text = await text_of(
        "terms.docx",
        samples.in_word(
            b"<w:p><w:del><w:r><w:delText>30 days</w:delText></w:r></w:del>"
            b"<w:ins><w:r><w:t>60 days</w:t></w:r></w:ins></w:p>"
            b"<w:p><m:oMath><m:r><m:t>x=2</m:t></m:r></m:oMath></w:p>"
        ),
    )
    assert text == "[Document, as Markdown]\n60 days\n\n$x=2$"
    assert place(text, "x=2") == "paragraph 2"


@pytest.mark.parametrize("style", [b"", b'<w:pStyle w:val="Heading2"/>'])
async def test_word_keeps_clause_numbers_and_cross_references(style):
    def clause(level, words):
        numbered = b'<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="90"/></w:numPr>' % level
        return b"<w:p><w:pPr>%s</w:pPr><w:r><w:t>%s</w:t></w:r></w:p>" % (style + numbered, words)

    level = (
        b'<w:lvl w:ilvl="%d"><w:start w:val="%d"/><w:numFmt w:val="decimal"/>'
        b'<w:lvlText w:val="%s"/></w:lvl>'
    )
    numbering = (
        b'<w:abstractNum w:abstractNumId="90">%s%s</w:abstractNum>'
        b'<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num></w:numbering>'
    ) % (level % (0, 4, b"%1."), level % (1, 1, b"%1.%2"))
    body = (
        b'%s%s%s<w:p><w:r><w:t xml:space="preserve">For notice see </w:t></w:r>'
        b'<w:fldSimple w:instr=" REF _Ref1 \\r "><w:r><w:t>4.2</w:t></w:r></w:fldSimple></w:p>'
    ) % (clause(0, b"Term"), clause(1, b"Renewal"), clause(1, b"Termination"))
    data = samples.edited(samples.in_word(body), "word/numbering.xml", b"</w:numbering>", numbering)
    text = await text_of("terms.docx", data)
    assert "4.2 Termination" in text
    assert place(text, "For notice see 4.2") == "under “4.2 Termination”"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("letter.doc", rb"{\rtf1\ansi Caf\'e9 costs \'a35.\par}"),
        ("letter.odt", samples.open_document("text", "<text:p>Café costs £5.</text:p>")),
    ],
    ids=["rtf", "odt"],
)
async def test_other_documents_give_their_text_and_say_what_is_left_out(name, data):
    _, left_out, words = (await text_of(name, data)).splitlines()
    assert left_out.startswith("[Not shown, if it has any: pictures, comments")
    assert words == "Café costs £5."


async def test_a_notebook_gives_its_cells_and_their_text_outputs():
    outputs = [
        {"text": ["total ", "4594\n"]},
        {"data": {"image/png": "QUJD" * 999, "text/plain": "<Figure>"}},
        {"data": {"text/html": "<table><tr><th>usd<tr><td>7</table>", "text/plain": "..."}},
        {"ename": "KeyError", "evalue": "1", "traceback": ["\x1b[31mKeyError\x1b[0m: 1"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": "# Costs"},
        {"cell_type": "code", "source": ["x = 1\n", "show(x)"], "outputs": outputs},
    ]
    text = await text_of("costs.ipynb", json.dumps({"cells": cells}).encode())
    assert text.split("\n[Output]\n") == [
        "[Notebook]\n\n[Cell 1: markdown]\n# Costs\n\n[Cell 2: code]\nx = 1\nshow(x)",
        "total 4594",
        "<Figure>\n[Picture not shown]",
        "| usd |\n| --- |\n| 7 |",
        "KeyError: 1",
    ]
    assert place(text, "4594") == "cell 2"


async def test_slides_give_their_groups_tables_charts_and_notes():
    deck = pptx.Presentation(io.BytesIO(samples.slides("Roadmap", "Backup")))
    first, second = deck.slides
    first.shapes.add_group_shape().shapes.add_textbox(*BOX).text = "In a group"
    table = first.shapes.add_table(1, 2, *BOX).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Cost", "1,200"
    figures = CategoryChartData()
    figures.categories = ["Q1", "Q2"]
    figures.add_series("Sales", [5, 7.5])
    first.shapes.add_chart(XL_CHART_TYPE.LINE, *BOX, figures)
    first.shapes.add_picture(io.BytesIO(samples.image()), *BOX)
    first.notes_slide.notes_text_frame.text = "Do not promise May."
    second.element.set("show", "0")

    text = await text_of("deck.pptx", saved(deck.save))
    assert (place(text, "Roadmap"), place(text, "Backup")) == ("slide 1", "slide 2")
    assert text.splitlines() == [
        "## Slide 1",
        "Roadmap",
        "In a group",
        'Cost,"1,200"',
        "[Chart not shown]",
        "Its figures,Q1,Q2",
        "Sales,5,7.5",
        "[Picture not shown: image.png]",
        "Speaker notes:",
        "Do not promise May.",
        "",
        "## Slide 2 (hidden)",
        "Backup",
    ]


@pytest.mark.usefixtures("in_this_process")
async def test_a_web_page_gives_what_a_reader_would_see():
    page = (
        "<style>p {}</style><script>track()</script><h1>Café</h1>"
        '<p>See <a href="https://example.com/terms">the terms</a>'
        '<p><img src="data:image/png;base64,AAAA" alt="Sales by month">'
        "<table><tr><th>A<th>B<th>C<tr><td rowspan=2 colspan=2>1<td>2<tr><td>3</table>"
    )
    assert (await text_of("page.html", page.encode("utf-16"))).splitlines() == [
        "[Document, as Markdown]",
        "# Café",
        "",
        "See [the terms](https://example.com/terms)",
        "",
        "[Picture not shown: Sales by month]",
        "",
        "| A | B | C |",
        "| --- | --- | --- |",
        "| 1 | | 2 |",
        "|  |  | 3 |",
    ]


async def test_a_deeply_nested_page_is_not_cut():
    page = "<font>" * 1_500 + "deep" + "</font>" * 1_500 + "<p>after"
    assert (await text_of("page.html", page.encode())).split()[-2:] == ["deep", "after"]


@pytest.mark.parametrize(
    ("name", "make", "media_type"),
    [
        ("TERMS.DOCX", lambda: samples.word("Net 60"), "wordprocessingml.document"),
        ("download", lambda: samples.workbook(A1="Net 60"), "spreadsheetml.sheet"),
        ("misnamed.ppt", lambda: samples.slides("Net 60"), "presentationml.presentation"),
        ("misnamed.txt", lambda: samples.pdf(samples.typed("Net 60")), "application/pdf"),
        ("PAGE.HTM", lambda: b"<p>Net&#32;60", "text/html"),
        ("export.xls", lambda: b"<html><table><tr><td>Net&#32;60", "text/html"),
    ],
)
async def test_a_name_in_any_case_or_a_wrong_one_does_not_matter(name, make, media_type):
    read = await extract(name, make())
    assert "Net 60" in read.text
    assert read.media_type.endswith(media_type)
