"""Tables, canvases and clips, by every way in which a message reaches the seats."""

import pytest

from bot.council.refusal import Refused
from bot.slack.outbound import files
from bot.slack.outbound.files import upload_of
from testkit.servers.slack import until
from testkit.servers.slack.blockkit import pasted

SPEECH = [*(f"This is sentence {n} of the clip." for n in range(5)), "R&D needs <5 days."]
CANVAS = (
    "<h1>Runbook</h1><p>Read <lnk href='https://example.com/'>the plan</lnk></p>"
    "<div data-section-style='6'><ul><li>Freeze</li><li>Copy</li></ul></div>"
    "<div data-section-style='7'><ul><li class='checked'>Backup</li><li>Restore</li></ul></div>"
)
WANTED = [
    "| May | 9,000 |",
    "| June | 12.5 |",
    "Q3 plan.html",
    "# Runbook",
    "[the plan](https://example.com/)",
    "2. Copy",
    "[x] Backup",
    "[ ] Restore",
    "automatic transcript",
    *SPEECH,
]


@pytest.fixture
def contents(slack):
    return {
        **pasted("blocks", ["May", 9000]),
        **pasted("attachments", ["June", 12.5]),
        "files": [slack.canvas("Q3 plan", CANVAS), slack.clip(*SPEECH)],
    }


async def check_all_arrive(bot, operator, card):
    await operator.click(card, "Lock objective")
    sent = await bot.sent_to_a_seat("Current revision")
    assert [words for words in WANTED if words not in sent] == []
    assert "-->" not in sent and "could not be read" not in sent


@pytest.mark.parametrize("way", ["a reply", "an edit", "a forward", "downtime"])
async def test_seats_get_them_from(bot, operator, colleague, channel, card, contents, way):
    if way == "a reply":
        reply = await operator.reply(card, "", **contents)
    elif way == "an edit":
        reply = await operator.reply(card, "See.")
        await operator.edit(reply, "See.", **contents)
    elif way == "a forward":
        original = await colleague.say(channel, "Our figures.", **contents)
        reply = await operator.forward(original, channel, thread=card)
    else:
        await bot.stop()
        reply = await operator.reply(card, "", **contents)
        await bot.start()
    await until(lambda: reply.reactions)
    await check_all_arrive(bot, operator, card)


async def test_seats_get_them_from_the_thread_convened_on(
    bot, operator, colleague, channel, contents
):
    head = await colleague.say(channel, "Shall we?")
    await colleague.reply(head, "", **contents)
    await operator.shortcut(head)
    await operator.submit()
    await check_all_arrive(bot, operator, await bot.card(channel))


@pytest.mark.parametrize("where", ["blocks", "attachments"])
async def test_a_change_to_a_cell_alone_is_heard(bot, slack, operator, channel, card, where):
    reply = await operator.reply(card, "See.", **pasted(where, ["May", 1]))
    await slack.announce(channel, slack.change(reply, pasted(where, ["May", 2])))
    assert (await bot.said(card))[2:] == [("evidence", "| May | 2 |"), ("correction", "See.")]


async def test_files_that_arrive_as_only_their_ids_are_read(bot, operator, card, contents):
    """As those from another workspace do."""
    stubs = [{"id": file["id"], "file_access": "check_file_info"} for file in contents["files"]]
    await operator.reply(card, "", files=stubs)
    await operator.click(card, "Lock objective")
    sent = await bot.sent_to_a_seat("Current revision")
    assert "# Runbook" in sent and SPEECH[-1] in sent


async def test_a_transcript_is_waited_for(bot, slack, operator, card):
    clip = slack.clip(status="processing")
    await operator.reply(card, "", files=[clip])
    await operator.click(card, "Lock objective")
    await until(lambda: slack.called("files.info"))
    slack.transcribe(clip, "Not before June.")
    assert "automatic transcript" in await bot.sent_to_a_seat("Not before June.")
    assert slack.downloads == []


@pytest.fixture
def download(client):
    return lambda file: files.download(client, client.session, upload_of(file), 10_000)


@pytest.mark.parametrize(
    ("status", "reason"), [("none", "has no transcript"), ("processing", "still transcribing")]
)
async def test_a_clip_without_a_transcript_says_why(slack, download, monkeypatch, status, reason):
    monkeypatch.setattr(files, "TRANSCRIPT_WAITS", (0,))
    with pytest.raises(Refused, match=reason):
        await download(slack.clip(status=status))


async def test_the_start_of_a_transcript_is_marked_if_the_rest_is_withheld(slack, download):
    slack.fail("download", 403)
    text = (await download(slack.clip(*SPEECH, "The end."))).decode()
    assert SPEECH[0] in text and "only its start" in text and "The end." not in text


async def test_the_sign_in_page_is_never_a_canvas(slack, download):
    canvas = slack.canvas("Q3 plan", CANVAS)
    slack.files[canvas["id"]].content = b"<html><script></script>Sign in</html>"
    with pytest.raises(Refused, match="files:read"):
        await download(canvas)
