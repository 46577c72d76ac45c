"""The word diff, the scale and the Markdown, on their own."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.report import prose
from bot.report.changes import compare
from bot.report.clock import DAY
from bot.report.timeline import Scale


def marked(old, new):
    signs = {"same": "{}", "added": "[+{}]", "dropped": "[-{}]", "skipped": "({})"}
    runs = compare(prose.as_lines(old), prose.as_lines(new))
    return "".join(signs[kind].format(text) for kind, text in runs).replace("\xa0", " ")


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("Move in May.", "Move in June.", "Move in [-May][+June].\n"),
        ("Move now.", "Move now, with care.", "Move now[+, with care].\n"),
        (
            "Move it all in May.",
            "Move it all now.\n\nRest.",
            "Move it all [-in May][+now].\n[+Rest.\n]",
        ),
        ("Move **now**.", "Move now.", ""),
        ("1. Copy\n2. Switch", "1. Copy\n2. Test\n3. Switch", "• Copy\n[+• Test\n]• Switch\n"),
        ("One of the two", "All of the rest", "[-One of the two][+All of the rest]\n"),
        ("[Pay](http://a)", "[Pay](http://b)", "Pay [-(http://a)][+(http://b)]\n"),
    ],
)
def test_a_change_is_shown_word_by_word(old, new, shown):
    assert marked(old, new) == shown


def test_a_long_stretch_without_change_is_counted_and_left_out():
    same = " ".join(f"word{n}" for n in range(200))
    shown = marked(f"{same} old", f"{same} new")
    assert shown.startswith("(186 words unchanged)word186 ")
    assert shown.endswith("word199 [-old][+new]\n")


LINES = st.lists(st.text("ab .,\t", max_size=12), max_size=5)


@given(LINES, LINES)
def test_a_diff_loses_nothing_of_either_text(old, new):
    runs = compare(old, new)
    for lines, other in ((old, "added"), (new, "dropped")):
        kept = "".join(text for kind, text in runs if kind != other)
        assert old == new or kept.replace(" ", "") == "\n".join([*lines, ""]).replace(" ", "")


@given(st.lists(st.tuples(st.floats(0, 30 * DAY), st.booleans()), min_size=1, max_size=40))
def test_time_runs_left_to_right_and_stays_on_the_page(stretches):
    moments, busy = [0.0], []
    for seconds, is_work in stretches:
        moments.append(moments[-1] + round(seconds, 3))
        busy += [moments[-2:]] * is_work
    scale = Scale(moments, busy)
    xs = [scale.x(moment) for moment in moments]
    assert xs == sorted(xs)
    assert all(0 < x < 100 for x in [*xs, *(x for x, _ in scale.ticks)])
    assert len(scale.ticks) <= 5


@pytest.mark.parametrize(
    ("written", "drawn"),
    [
        ("3. Yes\n7. No", '<li value="7">No'),
        ("1. Yes\n1. No", "<li>No"),
        ("[a]: https://a.example", "[a]: https://a.example"),
        ("[a](data:text/html,b) [c](//d.example)", "[a](data:text/html,b) [c](//d.example)"),
        ("[![a](https://b.example)](https://c.example)", "![a](https://b.example) (<a "),
        ("[a <https://b.example> c](https://d.example)", ">https://d.example</a>)"),
        ("<https://bücher.example>", ">https://xn--bcher-kva.example</a>"),
        ("a\u202eb &#x202e;c `d\u202ee`", "ab c <code>de</code>"),
    ],
)
def test_markdown_hides_and_renumbers_nothing(written, drawn):
    assert drawn in prose.as_html(written)
