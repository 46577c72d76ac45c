import pytest

from bot.council.quotations import Text

CONTRACT = Text(
    "Terms\n\n**4.2 Termination.** Either party may end this “Agreement” on ninety\n"
    "days’ notice — in writing.\nFees rise 15% a year, to $1,200,000 at most.\nAcme,4594,120\n"
)


@pytest.mark.parametrize(
    ("quote", "line"),
    [
        ("4.2 termination. EITHER party", 2),
        ('"Agreement" on ninety days\' notice - in   writing', 2),
        ("> on ninety\n> days’ notice", 2),
        ("“notice – in writing.”", 3),
        ("15% a year", 4),
        ("to $1,200,000", 4),
        ("Acme,4594", 5),
        ("Acme, 4594, 120", 5),
        ("on thirty days’ notice", None),
        ("5% a year", None),
        ("to $1,200", None),
        ("Acme,459", None),
        ("2 Termination", None),
        ("**", None),
    ],
)
def test_case_spacing_quotes_and_dashes_are_ignored_and_digits_are_not(quote, line):
    assert CONTRACT.line_of(quote) == line


@pytest.mark.parametrize("between", ["\n", " "])
def test_the_nearest_passage_is_short_and_holds_what_was_meant(between):
    filler = [f"Clause {n} is about something else entirely." for n in range(2_000)]
    meant = "Either party may terminate on ninety days' notice."
    text = Text(between.join([*filler[:1_500], meant, *filler[1_500:]]))
    nearest = text.nearest("Either party may terminate on thirty days' notice")
    assert meant in nearest and len(nearest) < 800
    assert text.nearest("zzzzzz qqqqqq") == ""
