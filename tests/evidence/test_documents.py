import datetime
import io

import docx
import openpyxl
import pptx
import pytest
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.evidence import samples
from tests.evidence.reading import extract, text_of
from tests.evidence.samples import saved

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
    for place, text in cells.items():
        table.cell(*place).text = text
    table.cell(2, 1).paragraphs[0].add_run().add_picture(io.BytesIO(samples.image()))

    text = await text_of("terms.docx", saved(document.save))
    assert text.startswith("# Terms\n\nmax_load is 10<sup>2")
    assert (
        "| Region | Sales |\n| --- | --- |\n| A\\|B | 5 |\n|  | 7[Picture not shown] |\n"
    ) in text
    assert "Legal disagrees." in text
    assert text.endswith("[Page header: Draft, do not sign]")


@pytest.mark.usefixtures("in_this_process")
async def test_word_takes_tracked_changes_as_accepted_and_owns_up_to_equations():
    text = await text_of(
        "terms.docx",
        samples.in_word(
            b"<w:p><w:del><w:r><w:delText>30 days</w:delText></w:r></w:del>"
            b"<w:ins><w:r><w:t>60 days</w:t></w:r></w:ins><m:oMath/></w:p>"
        ),
    )
    assert text == "[Equations not shown]\n60 days"


@pytest.mark.usefixtures("in_this_process")
async def test_a_workbook_gives_every_sheet_and_says_what_it_cannot_show():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (
        ["Plan for 2024"],
        [],
        [],
        [datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4), datetime.time(9, 30)],
        [datetime.timedelta(hours=30, seconds=5), True, "00501", 'a, "b"\nc'],
        [0.125, 0.1 + 0.2, 1234567890123456, 0, -1e-9],
        ["#DIV/0!", "=A6*2", "end"],
    ):
        sheet.append(row)
    sheet["A6"].number_format = "0.0%"
    sheet["A6"].comment = Comment("A guess.", "")
    sheet.add_image(Image(io.BytesIO(samples.image())))
    book.create_sheet("Blank")
    book.create_sheet("Costs")["C9"] = 7
    book["Costs"].sheet_state = "hidden"

    assert (await text_of("plan.xlsx", saved(book.save))).splitlines() == [
        "[1 picture not shown]",
        "[Cells are shown as stored, without their formats: 12.5% is 0.125, and $3 is 3.]",
        "[Shown as empty: 1 cell with an error such as #DIV/0!]",
        "[Shown as empty: 1 cell with a formula with no saved result]",
        "",
        "## Sheet: Sheet",
        "Plan for 2024",
        "",
        "2024-01-02,2024-01-02 03:04:00,09:30:00",
        '30:00:05,TRUE,00501,"a, ""b""',
        'c"',
        "0.125,0.3,1234567890123456,0,-1e-09",
        ",,end",
        "",
        "## Sheet: Blank",
        "[Empty]",
        "",
        "## Sheet: Costs (hidden)",
        "7",
        "[Comment: A guess.]",
    ]


@pytest.mark.usefixtures("in_this_process")
async def test_a_formula_gives_its_saved_result():
    row = b'<row><c><f>A1*42</f><v>42</v></c><c t="str"><f>""</f><v></v></c></row>'
    text = await text_of("plan.xlsx", samples.in_sheet(row))
    assert text.endswith("is 3.]\n\n## Sheet: Sheet\n1\n42")


@pytest.mark.usefixtures("in_this_process")
async def test_an_open_document_spreadsheet_is_read():
    content = (
        "<office:document-content><office:body><office:spreadsheet>"
        '<table:table table:name="Costs"><table:table-row>'
        '<table:table-cell office:value-type="float" office:value="7"/>'
        "</table:table-row></table:table>"
        "</office:spreadsheet></office:body></office:document-content>"
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": content,
    }
    assert (await text_of("costs.ods", samples.zipped(parts))).endswith("## Sheet: Costs\n7")


@pytest.mark.usefixtures("in_this_process")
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

    assert (await text_of("deck.pptx", saved(deck.save))).splitlines() == [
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
    assert (await text_of("page.html", page.encode())).split() == ["deep", "after"]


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
