"""A file's table as rows of typed cells, for a calculation."""

import csv
import datetime
import io
from decimal import Decimal
from typing import TYPE_CHECKING

from python_calamine import CalamineWorkbook

if TYPE_CHECKING:
    from bot.config.file import Limits

Cell = (
    str | int | float | bool | Decimal | datetime.date | datetime.time | datetime.timedelta | None
)


async def rows(
    name: str, data: bytes, limits: "Limits", sheet: str | int | None = None, shown: bool = False
) -> list[list[Cell]]:
    if data.startswith(b"PK"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        found = (
            book.get_sheet_by_name(sheet) if isinstance(sheet, str) else book.get_sheet_by_index(0)
        )
        return [list(row) for row in found.to_python()]
    return [list(row) for row in csv.reader(io.StringIO(data.decode()))]
