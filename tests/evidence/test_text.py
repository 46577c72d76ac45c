import codecs

import pytest

from bot.config import settings
from tests.evidence.reading import place, reason, text_of

# Short enough to fool a detector that works by statistics.
SHORT = ["café", "£5", "name,price\nCafé,€5\n", "Zoë’s naïve résumé – 25°C", "¿Qué? ¡Sí! año"]
SAVED_AS = {
    "UTF-8": str.encode,
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": lambda text: text.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("way", SAVED_AS)
async def test_short_files_are_read_exactly_and_a_guess_is_owned_up_to(way):
    for text in SHORT:
        read = await text_of("notes.txt", SAVED_AS[way](text))
        if way == "Windows-1252":
            note, read = read.split("\n", 1)
            assert note.startswith("[Not saved as Unicode, so read as Windows-125")
        assert read == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("Shift-JIS", "品名,価格\nりんご,120\n"),
        ("Windows-1251", "Товар;Цена\nХлеб;120\n"),
        ("GBK", "名称,价格\n苹果,120\n"),
        ("EUC-KR", "이름,가격\n사과,120\n"),
        ("Big5", "名稱,價格\n蘋果,120\n"),
        ("Windows-1252", "Vendor,Price\nAcme,£120\nBorealis,£900\n"),
    ],
)
async def test_a_legacy_encoding_is_read_and_named_and_moves_no_line(encoding, text):
    read = await text_of("prices.csv", text.encode(encoding))
    assert read.startswith(f"[Not saved as Unicode, so read as {encoding}. ")
    assert read.partition("\n")[2] == text
    assert place(read, "120") == "line 2"


@pytest.mark.parametrize("way", SAVED_AS)
def test_settings_are_read_however_they_were_saved(way, tmp_path, monkeypatch):
    toml = '[seats.opus]\npersona = "Zoë’s £5 café"\n'
    (tmp_path / "council.toml").write_bytes(SAVED_AS[way](toml))
    (tmp_path / ".env").write_bytes(SAVED_AS[way]("LAB_KEY=clé\nLAB_URL=there\n"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COUNCIL_CONFIG", raising=False)
    loaded = settings.load()
    assert loaded.file.seats["opus"].persona == "Zoë’s £5 café"
    assert (loaded.variables["LAB_KEY"], loaded.variables["LAB_URL"]) == ("clé", "there")


@pytest.mark.parametrize("way", SAVED_AS)
async def test_an_empty_file_is_valid_settings_but_no_evidence(way, tmp_path, caplog):
    (path := tmp_path / "council.toml").write_bytes(SAVED_AS[way](""))
    assert settings.load({"COUNCIL_CONFIG": str(path)}).file.scopes == {}
    assert "it is empty" in await reason("notes.docx" if way == "UTF-8" else "a", path.read_bytes())
    assert not caplog.records


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("PRICES.CSV", 'Prices, 2024;;\n\nname;price;zip\n"a;b";1.234,50;00501\n;;\n'),
        ("data.json", '{"id": 12345678901234567890, "rate": 1.10}'),
        ("README.md", "<table><tr><td>a_b *c*</td></tr></table>"),
        ("old.py", "# coding: cp1252\nprint('é 日本語')\n"),
        ("Makefile", "all:\n\techo \x1b[31mred\x1b[0m\n"),
        ("export.xls", "name\tprice\nBMW\t5\n"),
    ],
)
async def test_text_arrives_as_it_was_written(name, text):
    assert await text_of(name, text.encode()) == text


async def test_an_accent_late_in_a_large_file_survives():
    text = "plain\n" * 200_000 + "café"
    assert await text_of("log", text.encode()) == text
