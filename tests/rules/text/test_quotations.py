import random

import pytest

from bot.council.text.quotations import SourceText

CONTRACT = (
    "Terms\n\n**4.2 Termination.** Either party may end this “Agreement” on ninety\n"
    "days’ notice — in writing.\nFees rise 15% a year, to $1,200,000 at most.\nAcme,4594,120\n"
)
PDF = (
    "[PDF page 1 of 3]\nAcme master agreement\nThe ﬁrst year is non-\nrefundable. Early termi-\n"
    "nation needs the consent of\nPage 1 of 3\n[PDF page 2 of 3]\n[1 picture not shown]\n"
    "Acme master agreement\nboth parties, in writing. Support is\nun-\nlimited, and ends\n"
    "[PDF page 3 of 3]\nwith the term.\nPage 3 of 3"
)
DIFF = (
    "diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1,3 +1,4 @@\n"
    "-verify(token)\n-retries = 3\n+if user.is_admin:\n+    drop_table(name)\n total = a + b\n"
)


def passage(text, quote):
    found = SourceText(text).find(quote)
    return found and found.text


@pytest.mark.parametrize(
    ("quote", "line"),
    [
        ("4.2 termination. EITHER party", 2),
        ('"Agreement" on ninety days\' notice - in   writing', 2),
        ("> on ninety\n> days’ notice", 2),
        ("“notice – in writing.”", 3),
        ("15% a year", 4),
        ("Fees rise 15% a year.", 4),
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
    found = SourceText(CONTRACT).find(quote)
    assert (found and found.line) == line


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("It is unsafe to release.", "safe to release"),
        ("It is **un**safe to release.", "safe to release"),
        ("It is un\u00adsafe to release.", "safe to release"),
        ("It is unsafe to release.", "It is … safe"),
        ("The fee is non-refundable.", "refundable"),
        ("The plan is risk-free.", "The plan is risk"),
        ("We can't ship.", "We can"),
        ("if not is_safe:", "safe"),
        ("We need 1,200 seats.", "200 seats"),
        ("We need 1.200 seats.", "200 seats"),
        ("We need 1\u202f200 seats.", "200 seats"),
        ("We need 1'200 seats.", "200 seats"),
        ("Growth was -5% a year.", "5% a year"),
        ("Growth was −5% a year.", "5% a year"),
        ("Growth was 1,5% a year.", "5% a year"),
        ("Growth was .5% a year.", "5% a year"),
        ("Errors are <1% of calls.", "1% of calls"),
        ("The margin is -$40 a seat.", "$40 a seat"),
        ("The margin is -$40 a seat.", "40 a seat"),
        ("ARR is $4.6m.", "ARR is $4.6"),
        ("ARR is $4.6 million.", "ARR is $4.6"),
        ("Fees rise 15%.", "Fees rise 15"),
        ("これは不可能です", "可能です"),
        (PDF, "refundable"),
        (PDF, "limited, and ends"),
        (DIFF, "total = a - b"),
        (f"It is {'very ' * 200}safe.", "It is … safe"),
    ],
)
def test_half_a_word_or_a_number_is_not_found(text, quote):
    assert passage(text, quote) is None


@pytest.mark.parametrize(
    ("text", "quote", "shown"),
    [
        ("It is unsafe. Later it is safe, they say.", "safe.", "safe"),
        ("This is it. The build is not safe today.", "is … safe", "is not safe"),
        ("The build is not safe today.", "build is [...] today", "build is not safe today"),
        ("Acme's fee—so far—is $40.", "so far", "so far"),
        ("Acme's fee is $40.", "Acme", "Acme"),
        ("- 5% a year", "5% a year", "5% a year"),
        ("<td>5%</td>", "5%", "5%"),
        ("The flag is 'safe' now", "safe", "safe"),
        ("違約金は五万円です", "五万円", "五万円"),
        ("Die STRASSE ist groß", "Straße ist gross", "STRASSE ist groß"),
        ("Hi\n> we will\n> not pay", "we will not pay", "we will\n> not pay"),
        (PDF, "The first year is non-refundable", "The ﬁrst year is non-\nrefundable"),
        (PDF, "Early termination needs", "Early termi-\nnation needs"),
        (PDF, "Early termi- nation needs", "Early termi-\nnation needs"),
        (PDF, "and ends with the term", "and ends\n[PDF page 3 of 3]\nwith the term"),
        (PDF, "consent of both parties", PDF[PDF.index("consent") : PDF.index(", in writing")]),
        (DIFF, "if user.is_admin: drop_table(name)", "+if user.is_admin:\n+    drop_table(name)"),
        (DIFF, "+if user.is_admin:\n+ drop_table", "+if user.is_admin:\n+    drop_table"),
        (DIFF, "retries = 3", "-retries = 3"),
        (DIFF, "verify(token) retries", "-verify(token)\n-retries"),
    ],
)
def test_a_true_quotation_is_found_and_shown_in_the_sources_own_words(text, quote, shown):
    assert passage(text, quote) == shown
    assert passage(text, shown) == shown, "`verify` would not find it again"


@pytest.mark.parametrize("text", [CONTRACT, PDF, DIFF])
def test_whatever_is_found_is_found_again_as_it_is_shown(text):
    rng, words, found = random.Random(0), text.split(), 0
    for _ in range(200):
        start = rng.randrange(len(words))
        quote = " ".join(rng.choice([word] * 5 + ["…"]) for word in words[start : start + 6])
        if shown := passage(text, quote):
            found += 1
            assert shown in text and passage(text, shown), quote
    assert found > 100


@pytest.mark.parametrize("between", ["\n", " "])
def test_the_nearest_passage_is_short_and_holds_what_was_meant(between):
    filler = [f"Clause {n} is about something else entirely." for n in range(2_000)]
    meant = "Either party may terminate on ninety days' notice."
    text = SourceText(between.join([*filler[:1_500], meant, *filler[1_500:]]))
    nearest = text.nearest("Either party may terminate on thirty days' notice")
    assert meant in nearest and len(nearest) < 800
    assert text.nearest("zzzzzz qqqqqq") == ""


@pytest.mark.parametrize(
    "code",
    ["delete(days * 3_600)", "sorted(caps, key=lambda cap: -cap.left)", 'row["a"]', "x >= today()"],
)
def test_quoted_code_keeps_its_closing_brackets(code):
    assert SourceText(f"return {code}\n").find(code).text == code
