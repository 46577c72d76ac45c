import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.council.model.view import Action, Card, CardRow, Field, Message, Option, Section, Speaker
from bot.slack.views import blocks, drawing, forms
from testkit.servers.slack import blockkit
from testkit.servers.slack.methods import check_message, check_view

HOSTILE = [
    "<!channel> <!here|here> <!everyone> @channel <@U00000001> <!subteam^S0123|@oncall>",
    "`<!channel>` and\n```\n<@U00000001>\n```",
    "&lt;!channel&gt; &#60;@U00000001&#62; <\x00!channel> **<**!here>",
    "[the docs](https://example.com/?secret=1) <https://example.com/x|the docs>",
    "![chart](https://example.com/pixel.png) <img src='https://example.com/pixel.png'>",
    "[a][b]\n\n[b]: https://example.com/reference\n\nwww.example.com/?q=1",
]


def message(text="", **parts):
    return Message(council="k7f2", seq=3, text=text, **parts)


def elements(text):
    return drawing.compose(message(text))["blocks"][0]["elements"]


def pages(item):
    for page in range(1000):
        view = drawing.in_full(item, drawing.Origin(council="k7f2", page=page)).to_dict()
        check_view(view)
        yield view
        if "Next" not in [button["text"]["text"] for _, button in blockkit.buttons(view)]:
            return


@pytest.mark.parametrize("text", HOSTILE)
def test_a_message_pings_nobody_and_hides_no_address(text):
    section = Section(title=text, text=text)
    drawn = drawing.compose(message(text, title=text, footer=text, sections=(section,)))
    assert blockkit.pings(drawn) == blockkit.disguised_links(drawn) == set()
    assert "image" not in dict(blockkit.nodes(drawn["blocks"]))
    assert "<!channel>" not in str(drawn)


@pytest.mark.parametrize("text", HOSTILE)
def test_a_card_holds_no_link_because_an_edit_cannot_forbid_previews(text):
    parts = {
        "rows": (CardRow(who=text, doing=text),),
        "sections": (Section(title=text, text=text),),
    }
    drawn = drawing.compose(Card(council="k7f2", seq=1, title=text, status=text, **parts))
    assert blockkit.pings(drawn) == blockkit.loads(drawn) == set()


def test_only_the_person_named_by_code_is_notified():
    drawn = drawing.compose(message("Ask <@U00000002>", mention="U00000001"))
    assert blockkit.pings(drawn) == {"U00000001"}


def test_a_notification_is_plain_words():
    drawn = drawing.compose(
        message("**Move** if a < b\n\n- see https://example.com/", title="Plan")
    )
    assert drawn["text"] == "Plan: Move if a &lt; b see (link)"


def test_a_link_shows_its_label_and_its_address():
    (section,) = elements("See [the docs](https://example.com/a), or https://example.com/b.")
    assert [part.get("text") or part for part in section["elements"]] == [
        "See the docs (",
        {"type": "link", "url": "https://example.com/a"},
        "), or ",
        {"type": "link", "url": "https://example.com/b"},
        ".",
    ]


@pytest.mark.parametrize("address", ["https://[host/x", "https://example.com@example.org/"])
def test_a_broken_or_misleading_address_stays_words(address):
    assert elements(address)[0]["elements"] == [{"type": "text", "text": address}]


def test_markdown_keeps_its_shape():
    text = (
        "# Plan\nMove **now**, `v2`\n\n3. first\n   - inner\n4. second\n\n> hm\n\n```\na < b\n```"
    )
    head, first, inner, second, quote, code = elements(text)
    assert [(part["text"], *part.get("style", ())) for part in head["elements"]] == [
        ("Plan", "bold"),
        ("\nMove ",),
        ("now", "bold"),
        (", ",),
        ("v2", "code"),
    ]
    assert (first["style"], first["offset"], second["offset"]) == ("ordered", 2, 3)
    assert (inner["style"], inner["indent"]) == ("bullet", 1)
    assert quote["type"] == "rich_text_quote"
    assert code == {
        "type": "rich_text_preformatted",
        "elements": [{"type": "text", "text": "a < b"}],
    }


def test_a_narrow_table_is_aligned_and_a_wide_one_is_listed():
    table = "| Option | Cost |\n|---|---|\n| Postgres | {} |"
    (narrow,) = elements(table.format("low"))
    assert narrow["elements"][0]["text"] == "Option    Cost\n--------  ----\nPostgres  low"
    wide = blockkit.seen(drawing.compose(message(table.format("high " * 20))))
    assert wide.startswith("Option: Postgres\nCost: high")


def test_a_number_alone_is_not_lost_as_an_empty_list():
    assert blockkit.seen(drawing.compose(message("42."))) == "42."


def test_a_long_entry_shows_its_start_and_has_every_word_one_click_away():
    words = [f"word{number}" for number in range(30_000)]
    entry = message(" ".join(words), title="Finding")
    shown = blockkit.seen(drawing.compose(entry))
    assert shown.startswith("Finding\nword0 word1") and shown.endswith("…\nShow all")
    assert len(shown) < 2000
    read = " ".join(map(blockkit.seen, pages(entry))).split()
    assert [word for word in read if word.startswith("word")] == words


def test_a_short_entry_has_no_button():
    assert blockkit.buttons(drawing.compose(message("Short."))) == []


def test_a_card_of_eight_failed_seats_keeps_every_button():
    actions = tuple(
        Action(id=id, label=id.title(), args={"seat": "A"}) for id in ("retry", "replace", "excuse")
    )
    rows = tuple(
        CardRow(who=who, doing="failed: " + "why " * 40, actions=actions) for who in "ABCDEFGH"
    )
    sections = (Section(title="Objective", text="long " * 5000),)
    card = Card(council="k7f2", seq=1, title="Q", status="Waiting", rows=rows, sections=sections)
    drawn = drawing.compose(card)
    check_message(drawn)
    assert len(blockkit.buttons(drawn)) == 8 * 3 + 1


PIECES = [
    "**a** *b* ",
    "- x\n",
    "1. y\n  - z\n",
    "\n\n",
    "```\n",
    '"\\',
    "|a|b|\n|-|-|\n",
    "😀",
    "x",
]
PIECES += ["> q\n", "https://example.com/" + "p" * 40, "[l](http://e.com) ", "\x01", " ", "# h\n"]
texts = st.lists(
    st.builds(str.__mul__, st.sampled_from(PIECES), st.sampled_from([1, 3, 300])), max_size=4
).map("".join)
actions = st.lists(st.builds(Action, id=st.just("go"), label=texts, confirm=texts), max_size=3)
sections = st.lists(st.builds(Section, title=texts, text=texts), max_size=2)
many = st.sampled_from([1, 30])
common = {
    "council": st.just("k7f2"),
    "seq": st.just(1),
    "title": texts,
    "sections": sections,
    "actions": st.builds(list.__mul__, actions, many),
}
rows = st.lists(st.builds(CardRow, who=texts, doing=texts, actions=actions), max_size=2)


@settings(max_examples=25)
@given(
    st.builds(Message, text=texts, footer=texts, **common)
    | st.builds(Card, status=texts, rows=st.builds(list.__mul__, rows, many), **common)
)
def test_no_view_is_past_a_limit_of_slack(item):
    drawn = drawing.compose(item)
    check_message(drawn)
    assert drawn["text"]
    assert next(pages(item))["blocks"]


def test_a_seat_signs_with_its_letter_and_a_role_with_its_name():
    assert drawing.signature(Speaker(label="B", name="GPT"))["username"] == "Seat B · GPT"
    signed = drawing.signature(Speaker(label="facilitator", name="Haiku"))
    assert signed["username"] == "Facilitator · Haiku"


@pytest.mark.parametrize("joint", ["\n\n", "\n", " ", ""])
def test_text_too_long_for_one_input_comes_back_whole(joint):
    text = joint.join(f"part{number}" for number in range(4000))
    field = Field(id="text", label="Objective", kind="paragraph", initial=text)
    view = blocks.modal("Edit", forms.inputs([field]), submit="Save").to_dict()
    check_view(view)
    typed = {
        block["block_id"]: {"value": {"value": block["element"]["initial_value"]}}
        for block in view["blocks"]
    }
    assert forms.filled({**view, "state": {"values": typed}}) == {"text": text}


@pytest.mark.parametrize("count", [2, 11, 250])
def test_a_choice_offers_every_option(count):
    options = tuple(Option(value=f"v{n}", label="long " * 30, hint="h" * 99) for n in range(count))
    field = Field(id="seat", label="Seat", kind="choice", options=options, initial="v1")
    view = blocks.modal(
        "A title that is far too long", forms.inputs([field]), submit="Go"
    ).to_dict()
    check_view(view)
    assert len(blockkit.options(view["blocks"][0]["element"])) == count
