import pytest

from bot.slack import parsing
from bot.slack.outbound.directory import Directory
from testkit.servers.slack.blockkit import pasted

ASIDES = [
    "aside: x",
    "ASIDE:x",
    "  Aside : x",
    "*aside:* x",
    "_aside_: x",
    "aside：x",
    "ＡＳＩＤＥ　：　x",
    "\u200baside\u2060: x",
    "&gt; *_aside_*: x",
    "＞「aside：x」",
    "<@U1> <!here>, aside: x",
    "@ana: aside: x",
]


@pytest.fixture
def directory(slack, client):
    return Directory(client, slack.methods.auth_test())


@pytest.mark.parametrize(
    ("sent", "seen"),
    [
        ("a &lt; b &amp;&amp; c &gt; d", "a < b && c > d"),
        ("&amp;lt; &copy; &lt;@U1&gt;", "&lt; &copy; <@U1>"),
        ("<#C1|planning> <!here> <!subteam^S1|@oncall>", "#planning @here @oncall"),
        ("<https://example.com/?a=1&amp;b=2|the docs>", "the docs (https://example.com/?a=1&b=2)"),
        (
            "<http://example.com|example.com> <https://example.org>",
            "example.com https://example.org",
        ),
        ("<mailto:ops@example.com|ops@example.com>", "ops@example.com"),
        ("<!date^1392734382^{date}|18 February>", "18 February"),
        ("<@U0GONE>", "@U0GONE"),
    ],
)
async def test_text_is_what_the_person_saw(directory, sent, seen):
    assert await parsing.as_seen(sent, directory) == seen


async def test_a_person_is_named_and_looked_up_once(slack, directory, colleague):
    for _ in range(2):
        assert await parsing.as_seen(f"ask <@{colleague.id}>", directory) == "ask @colleague"
    assert len(slack.called("users.info")) == 1


@pytest.mark.parametrize("text", ASIDES)
def test_an_aside_in_the_ways_that_people_type_it(text):
    assert parsing.is_aside({"user": "U1", "text": text})
    assert not parsing.is_aside({"user": "U1", "text": f"Put that {text}"})


@pytest.mark.parametrize("text", ["Aside from cost: no", "<@U1> asides: no", "@aside: hello"])
def test_what_only_resembles_an_aside(text):
    assert not parsing.is_aside({"user": "U1", "text": text})


async def test_a_forwarded_message_is_quoted_with_its_files(
    directory, channel, operator, colleague
):
    original = await colleague.upload(channel, "load.csv", b"a,b", "Load doubles in May")
    read = await parsing.parse((await operator.forward(original, channel, "See")).data, directory)
    assert (read.author, read.text) == ("operator", "See")
    (quote,) = read.quotes
    assert quote.source.startswith("a message forwarded from colleague, 20")
    assert (quote.text, quote.key) == ("Load doubles in May", f"{channel.id}/{original.ts}")
    assert [upload.name for upload in read.uploads] == ["load.csv"]


async def test_an_alert_is_read_from_its_blocks_and_attachments(slack, directory, channel):
    button = {"type": "button", "text": {"type": "plain_text", "text": "Silence"}}
    alert = await slack.alert(
        channel,
        text="Disk <full>".replace("<", "&lt;").replace(">", "&gt;"),
        blocks=[
            {"type": "header", "text": {"type": "plain_text", "text": "Disk <full>"}},
            {"type": "section", "fields": [{"type": "mrkdwn", "text": "*Host* db1"}]},
            {"type": "actions", "elements": [button]},
        ],
        attachments=[
            {"title": "Usage", "fields": [{"title": "Used", "value": "98%"}], "fallback": "Usage"},
            {"fallback": "Only a fallback"},
        ],
    )
    read = await parsing.parse(alert.data, directory)
    assert (read.author, read.text) == ("Monitor", "Disk <full>\n*Host* db1")
    assert [quote.text for quote in read.quotes] == ["Usage\nUsed: 98%", "Only a fallback"]


def rich(*elements):
    return {
        "type": "rich_text",
        "elements": [{"type": "rich_text_section", "elements": [*elements]}],
    }


@pytest.mark.parametrize("where", ["blocks", "attachments"])
async def test_every_cell_of_a_table_stays_in_its_column(directory, channel, operator, where):
    link = {"type": "link", "url": "https://example.com/", "text": "quote"}
    table = pasted(
        where,
        [None, "a | b", "two\nlines <&>"],
        [1200, {"type": "raw_number", "value": 0}, {"type": "raw_number", "text": "12.5%"}],
        [
            rich({"type": "user", "user_id": operator.id}, {"type": "text", "text": " owns it"}),
            rich(link),
            rich({"type": "date", "timestamp": 1392734382, "fallback": "18 February"}),
        ],
    )
    read = await parsing.parse((await operator.say(channel, "See", **table)).data, directory)
    assert read.text == "See"
    assert [quote.text.splitlines() for quote in read.quotes] == [
        [
            r"|  | a \| b | two<br>lines <&> |",
            "| 1,200 | 0 | 12.5% |",
            "| @operator owns it | quote (https://example.com/) | 18 February |",
        ]
    ]


async def test_a_link_preview_is_not_read(slack, directory, channel, operator):
    posted = await operator.say(channel, "<https://example.com/>")
    await slack.unfurl(posted, "A page that anyone can write")
    assert (await parsing.parse(posted.data, directory)).quotes == ()


@pytest.mark.parametrize(
    ("text", "drawn", "seen"),
    [
        ("Mind *the* freeze", "Mind the freeze", "Mind *the* freeze"),
        ("New message", "Mind the freeze", "New message\nMind the freeze"),
        ("New message", "aside: between us", "aside: between us"),
    ],
)
async def test_a_message_sent_through_an_app_is_the_persons(
    directory, channel, operator, text, drawn, seen
):
    blocks = [rich({"type": "text", "text": drawn})]
    posted = await operator.send_through_app(channel, text, blocks=blocks)
    read = await parsing.parse(posted.data, directory)
    assert (read.author, read.text) == ("operator", seen)
