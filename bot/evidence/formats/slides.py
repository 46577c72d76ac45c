"""A presentation, a slide at a time, with its tables, its charts' figures and its notes."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from pptx import Presentation
from pptx.chart.chart import Chart
from pptx.shapes.autoshape import Shape
from pptx.shapes.base import BaseShape
from pptx.shapes.connector import Connector
from pptx.shapes.graphfrm import GraphicFrame
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture
from pptx.text.text import TextFrame

from bot.evidence.formats import not_shown, row


def lines(data: bytes) -> Iterator[str]:
    for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, 1):
        hidden = " (hidden)" if slide.element.get("show") in ("0", "false") else ""
        yield f"## Slide {number}{hidden}"
        yield from _shapes(slide.shapes)
        # python-pptx leaves out the shapes that need a newer PowerPoint.
        if slide.element.xpath(".//p:spTree//*[local-name() = 'AlternateContent']"):
            yield not_shown("Equation or other special content")
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            yield "Speaker notes:"
            yield from _paragraphs(notes)
        yield ""


def _shapes(shapes: Iterable[BaseShape]) -> Iterator[str]:
    for shape in shapes:
        match shape:
            case GroupShape():
                yield from _shapes(shape.shapes)
            case Shape():
                yield from _paragraphs(shape.text_frame)
            case GraphicFrame(has_table=True):
                yield from (row(cell.text for cell in each.cells) for each in shape.table.rows)
            case GraphicFrame(has_chart=True):
                yield from _chart(shape.chart)
            case Picture():
                yield not_shown("Picture", " ".join(shape.element.xpath(".//p:cNvPr/@descr")))
            case Connector():
                pass
            case _:
                yield not_shown("Object", shape.name)


def _paragraphs(frame: TextFrame) -> Iterator[str]:
    for paragraph in frame.paragraphs:
        if paragraph.text.strip():
            yield "  " * paragraph.level + paragraph.text.replace("\v", "\n")


def _chart(chart: Chart) -> Iterator[str]:
    yield not_shown("Chart", chart.chart_title.text_frame.text if chart.has_title else "")
    try:
        plots: list[Any] = list(chart.plots)
    except ValueError:  # A type that python-pptx does not know, such as a 3-D one.
        return
    for plot in plots:
        # Without categories it is a scatter, whose values mean nothing without their x.
        if categories := [" / ".join(labels) for labels in plot.categories.flattened_labels]:
            yield row(["Its figures", *categories])
            for series in plot.series:
                figures = ("" if value is None else f"{value:.15g}" for value in series.values)
                yield row([series.name, *figures])
