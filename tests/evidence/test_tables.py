"""CSV as people save it. `verify` runs old calculations again, so these values must not change."""

import re
from datetime import date, datetime

import pytest

from bot import resources
from bot.config.settings import Limits
from bot.council.refusal import Refused
from bot.evidence import sandbox, tables
from testkit import samples

TABLE = [
    ["Vendor", "Day", "Zip", "Price", "Share"],
    ["Müller, Söhne", date(2024, 1, 2), "02134", 1200.5, 0.125],
    ["Acme", date(2024, 3, 25), "90210", -300, None],
]
USUAL = (
    'Vendor,Day,Zip,Price,Share\n"Müller, Söhne",2024-01-02,02134,1200.5,0.125\n'
    "Acme,2024-03-25,90210,-300,\n"
)
GERMAN = (
    "Vendor;Day;Zip;Price;Share\nMüller, Söhne;02.01.2024;02134;1.200,50 €;12,5 %\n"
    "Acme;25.03.2024;90210;-300,00 €;\n"
)
AMERICAN = (
    'Vendor,Day,Zip,Price,Share\n"Müller, Söhne",1/2/2024,02134,"$1,200.50",12.5%\n'
    "Acme,3/25/2024,90210,($300.00)\n"
)
SAVED = {
    "usual": USUAL.encode(),
    "German": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "French": GERMAN.replace("1.200", "1\u202f200").replace(".", "/").encode("utf-8-sig"),
    "American": AMERICAN.encode(),
    "tabs": GERMAN.replace(";", "\t").encode("utf-16"),
    "bars": GERMAN.replace(";", " | ").encode(),
    "declared separator": f"sep=;\n{GERMAN}".encode(),
    "a title": f"Costs, all vendors\nExported;2024-04-01\n\n{GERMAN}".encode(),
    "a padded title": f"Costs,,,,\n{USUAL}".encode(),
    "empty rows": USUAL.replace("\n", "\n\n,,,,\n").encode(),
    "empty columns": re.sub("(?m)^(.+)$", r",\1,,", USUAL).encode(),
    "spaces": re.sub(",(?! )", " , ", USUAL).encode(),
    "a code fence": f"```csv\n{USUAL}```\n".encode(),
    "unseen characters": USUAL.replace(" ", "\xa0").replace("ü", "u\u0308\u200b").encode(),
    "full-width digits": USUAL.replace("1200.5", "１２００．５").encode(),
    "named months": USUAL.replace("2024-01-02", "2-Jan-24").encode(),
}


async def rows(text, name="costs.csv", **options):
    data = text if isinstance(text, bytes) else text.encode()
    return await tables.rows(name, data, Limits(), **options)


@pytest.mark.parametrize("way", SAVED)
async def test_the_same_table_saved_another_way_gives_the_same_cells(way):
    assert repr(await rows(SAVED[way])) == repr(TABLE)


async def test_shown_cells_keep_their_currency():
    last = ["Acme", "3/25/2024", "90210", "($300.00)", ""]
    assert (await rows(AMERICAN, shown=True))[-1] == last


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["$1,200", "USD 5", "-$7.50", "8-", "−9"], [1200, 5, -7.5, -8, -9]),
        (["1,23,456", "1'200.5", "1.5E+3", ".5", "0"], [123456, 1200.5, 1500, 0.5, 0]),
        (["1.200", "3,5"], [1200, 3.5]),
        (["TRUE", "false", "n/a", "5"], [True, False, "n/a", 5]),
        (["1.2.10", "10.0.0.1", "3-4", "(5", "1e999"], None),
        (["4111111111111111", "5"], None),
        (["01/02/2024", "03/04/2024"], None),
        (["13/02/2024 9:30", "01/02/2024"], [datetime(2024, 2, 13, 9, 30), date(2024, 2, 1)]),
        (["Jan 2, 2024", "2024-13-45"], [date(2024, 1, 2), "2024-13-45"]),
    ],
)
async def test_a_column_is_typed_only_where_it_has_one_reading(texts, values):
    found = await rows("".join(f'x,"{text}"\n' for text in texts))
    assert repr([value for _, value in found]) == repr(values or texts)


async def test_one_column_is_not_split_at_its_decimal_commas():
    assert await rows("Preis\n1,5\n2,25\n") == [["Preis"], [1.5], [2.25]]


async def test_a_first_row_of_data_is_not_taken_for_a_title():
    assert await rows("Acme,\nBorealis,5\nCirrus,6\n") == [
        ["Acme", None],
        ["Borealis", 5],
        ["Cirrus", 6],
    ]


async def test_a_number_with_two_readings_is_not_guessed():
    text = "Vendor;Price\nAcme;1.200\n"
    with pytest.raises(Refused, match=r"column 2, '1\.200' can be read in two ways\. Pass decimal"):
        await rows(text)
    assert [(await rows(text, decimal=mark))[1][1] for mark in ",."] == [1200, 1.2]
    assert (await rows("Price;Rate\n1.200;0,5\n"))[1] == [1200, 0.5]


@pytest.mark.parametrize(
    ("name", "data", "options", "words"),
    [
        ("a.csv", 'a,b\n1,"open\n2,3\n', {}, "row 2 has a quotation mark that is not closed"),
        ("a.csv", "a,b", {"sheet": "Costs"}, "Leave `sheet` out"),
        ("a.csv", "a,b", {"decimal": ";"}, 'decimal=","'),
        ("a.csv", ",,\n", {}, "It is empty"),
        ("a.json", "[1, 2]", {}, "Read its text with file(name)"),
        ("a.pdf", b"%PDF-1.7", {}, "not a workbook or a CSV file"),
        ("a.zip", samples.zipped({"a.csv": "1"}), {}, "not a workbook or a CSV file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_refusal_names_the_cause_and_the_fix(name, data, options, words):
    with pytest.raises(Refused, match=f"^No rows from {name}: .*{re.escape(words)}"):
        await rows(data, name, **options)


async def test_the_sandbox_takes_every_type_and_has_the_modules_that_seats_are_promised():
    promise = (resources.TEMPLATES / "tools/calculate.md").read_text()
    modules = re.split(", | and ", re.search(r"a subset, with (.*?), for", promise)[1])
    assert len(modules) == 9

    async def table():
        return [*TABLE[1], True, None, datetime(2024, 1, 2, 3, 4)]

    imports = "".join(f"import {module}\n" for module in modules)
    result = await sandbox.run(f"{imports}[str(cell) for cell in table()]", {"table": table})
    assert result == str([str(cell) for cell in await table()])
