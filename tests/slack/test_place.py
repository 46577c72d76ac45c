import asyncio
from contextlib import closing

import pytest

from bot.council.model.charter import Address, Upload
from bot.council.model.view import Card, Message, Speaker
from bot.council.refusal import Refused
from bot.runtime.place import Gone, NotSent, Site, Unclear
from bot.runtime.storage import Storage
from bot.slack.outbound.client import Pace, Paces
from bot.slack.outbound.files import upload_of
from bot.slack.outbound.place import SlackPlace
from bot.store.database import Database
from testkit.servers.slack import BOT, Slack

CARD = Card(council="k7f2", seq=1, title="Move?", status="Working")
FINDING = Message(
    council="k7f2", seq=2, speaker=Speaker(label="A", name="Opus"), text="https://example.com/"
)
OUTCOME = Message(council="k7f2", seq=3, text="Move.", is_outcome=True)


@pytest.fixture
def place(client, database_url):
    with closing(Database(database_url)) as database:
        yield SlackPlace(client, client.session, Storage(database), "https://team.example")


async def opened(place, channel, kind="card", thread=""):
    address = Address(front="slack", kind=kind, channel=channel.id, thread=thread)
    return Site(address, 0, await place.post(Site(address, 0), "card", CARD))


@pytest.fixture
async def site(place, channel):
    return await opened(place, channel)


@pytest.mark.parametrize("kind", ["card", "thread", "channel"])
async def test_each_thing_goes_to_its_place_and_is_found_there(place, channel, operator, kind):
    head = (await operator.say(channel, "A thread")).ts if kind == "thread" else None
    site = await opened(place, channel, kind, head or "")
    posted = {"card": site.card, "outcome": await place.post(site, "outcome", OUTCOME)}
    posted |= {f"f{n}": await place.post(site, f"f{n}", FINDING) for n in range(10)}

    card, outcome, finding, *_ = channel.from_bot
    assert (card.thread, outcome.thread) == (head, head)
    assert finding.thread == (card.ts if kind == "card" else head)
    assert (finding.username, finding.loads) == ("Seat A · Opus", set())
    assert {key: await place.find(site, key, 0) for key in posted} == posted
    assert await place.find(site, "never sent", 0) is None


async def test_a_post_whose_answer_is_lost_is_not_sent_again(slack, place, site, channel):
    slack.fail("chat.postMessage", "lose")
    with pytest.raises(Unclear):
        await place.post(site, "lost", FINDING)
    _, only = channel.from_bot
    assert await place.find(site, "lost", 0) == only.ts


@pytest.mark.parametrize("how", [500, 503, "internal_error"])
async def test_a_server_error_is_unclear(slack, place, site, how):
    slack.fail("chat.postMessage", how)
    with pytest.raises(Unclear):
        await place.post(site, "key", FINDING)


@pytest.mark.parametrize(("header", "wait"), [(7, 7), ("Fri, 01 Jan 2100 00:00:00 GMT", 0)])
async def test_a_server_error_that_says_when_to_retry_is_unclear(slack, place, site, header, wait):
    slack.fail("chat.postMessage", "busy", wait=header)
    with pytest.raises(Unclear) as raised:
        await place.post(site, "key", FINDING)
    assert raised.value.wait == wait


async def test_a_throttled_post_says_how_long_to_wait(slack, place, site):
    slack.fail("chat.postMessage", 429, wait=7)
    with pytest.raises(NotSent) as raised:
        await place.post(site, "key", FINDING)
    assert raised.value.wait == 7


async def test_a_lost_place_names_its_fix(place, site, channel):
    channel.members.remove(BOT)
    with pytest.raises(Gone, match="/invite @Council"):
        await place.post(site, "key", FINDING)
    channel.members.add(BOT)
    channel.archived = True
    with pytest.raises(Gone, match="Unarchive"):
        await place.update(site, lambda: CARD)


async def test_a_card_is_edited_in_place(place, site, channel):
    await place.update(site, lambda: CARD.but(status="Paused by @here"))
    (card,) = channel.messages
    assert "Paused" in card.text and card.pings == set()


async def test_an_upload_is_remembered_before_it_is_shared(slack, place, site, channel):
    remembered = {}

    async def remember(reference):
        remembered[reference] = await place.uploaded(reference)

    slack.fail("files.completeUploadExternal", "lose")
    with pytest.raises(Unclear):
        await place.upload(site, "report.md", b"# Report", remember)
    ((reference, shared_then),) = remembered.items()
    assert (shared_then, await place.uploaded(reference)) == (False, True)
    assert slack.shared(channel) == [("report.md", b"# Report")]


async def test_a_direct_message_reaches_the_person(place, operator):
    await place.tell(operator.id, OUTCOME)
    assert [message.text for message in operator.direct.messages] == ["Move.\nShare"]


async def test_a_file_is_fetched_by_its_address_or_by_its_id(slack, place):
    file = slack.file("page.html", b"<html>A real page</html>")
    for described in (file, {"id": file["id"], "file_access": "check_file_info"}):
        assert await place.download(upload_of(described), 1000) == b"<html>A real page</html>"


@pytest.mark.parametrize("name", ["notes.txt", "page.html"])
async def test_the_sign_in_page_is_never_a_file(slack, place, name):
    slack.scopes.remove("files:read")
    with pytest.raises(Refused, match="files:read"):
        await place.download(upload_of(slack.file(name, b"notes")), 1000)


@pytest.mark.parametrize("claimed", [3_000_000, 0])
async def test_a_file_past_the_limit_is_refused(slack, place, claimed):
    file = slack.file("big.txt", b"x" * 3_000_000, size=claimed)
    with pytest.raises(Refused, match="2 MB"):
        await place.download(upload_of(file), 2 * 2**20)


async def test_the_token_goes_to_no_other_host(place):
    async with Slack() as other:
        with pytest.raises(Refused, match="outside Slack"):
            await place.download(upload_of(other.file("notes.txt", b"notes")), 1000)
        assert other.downloads == []


async def test_a_deleted_file_says_so(place):
    with pytest.raises(Refused, match="deleted"):
        await place.download(Upload(name="gone.txt", source="F0GONE"), 1000)


async def test_the_urgent_go_first_and_the_cancelled_lose_no_turn():
    pace, order, urgent = Pace(per_minute=60_000, burst=1), [], set()

    async def wait(name):
        await pace.acquire(lambda: name in urgent)
        order.append(name)

    pace.hold(0.2)
    tasks = [asyncio.create_task(wait(name)) for name in "abcd"]
    await asyncio.sleep(0)
    urgent.add("d")
    tasks.pop(1).cancel()
    await asyncio.gather(*tasks)
    assert order == ["d", "a", "c"]


async def test_while_others_wait_a_turn_is_kept_for_the_urgent():
    pace = Pace(per_minute=0.1, burst=3)  # No ordinary turn comes due, however slow the machine.
    pace.hold(0.05)
    queued = [asyncio.create_task(pace.acquire()) for _ in range(3)]
    await asyncio.sleep(0.1)
    assert not any(turn.done() for turn in queued)
    assert await pace.acquire(lambda: True) is True
    assert not any(turn.done() for turn in queued)
    for turn in queued:
        turn.cancel()


async def test_a_channel_gets_a_short_burst_and_holds_up_no_other():
    paces = Paces(on=True)
    turns = [asyncio.create_task(paces.post(channel, bool)) for channel in "AAAAAB"]
    await turns[-1]
    assert [turn.done() for turn in turns] == [True, True, True, False, False, True]
    for turn in turns:
        turn.cancel()


async def test_slack_throttles_what_is_not_paced(slack, place, site):
    slack.rate_limits = True
    with pytest.raises(NotSent):
        await asyncio.gather(*(place.post(site, str(n), FINDING) for n in range(12)))
