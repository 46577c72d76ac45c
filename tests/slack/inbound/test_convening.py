"""Every way in, the builder, and what can stop a launch."""

import asyncio

import pytest

from bot.slack.inbound.launch import channel_name
from testkit import scripts
from testkit.installation import QUESTION, id_on
from testkit.servers.slack import BOT, until

NEW_CHANNEL = "council-billing-move-postgres"
PAYMENTS = '[scopes.payments]\nchannels = ["C0PAY"]\nseats = ["sonnet", "haiku"]\n'


async def evidence(bot, operator, card):
    """What a seat is first sent, once the objective is locked."""
    await operator.click(card, "Lock objective")
    return await bot.sent_to_a_seat("Current revision")


async def made(slack, name=NEW_CHANNEL):
    return await until(lambda: slack.named(name), f"the channel {name}")


async def test_a_command_opens_a_card_with_the_files_given(
    bot, slack, operator, colleague, channel
):
    await operator.command(channel, f"Is a &lt; b, as <@{colleague.id}> says?")
    await operator.submit({"Files": [slack.file("load.csv", b"month,load\nMay,9000\n")]})
    card = await bot.card(channel)
    assert card.thread is None and "Is a < b, as @colleague says?" in card.text
    assert "9000" in await evidence(bot, operator, card)
    assert (await channel.shows("Opening of A")).thread == card.ts


async def test_the_shortcut_brings_a_whole_thread_with_its_files(
    bot, slack, operator, colleague, channel
):
    head = await slack.alert(channel, attachments=[{"title": "Replica lag", "text": "lag is 40 s"}])
    said = [await colleague.reply(head, f"Remark number {n}.") for n in range(20)]
    await colleague.reply(head, "aside: between us")
    await colleague.upload(channel, "notes.txt", b"The disk is full.", thread=head)
    elsewhere = await colleague.say(slack.channel("other", colleague), "Vendor quote is 12k")
    await operator.forward(elsewhere, channel, thread=head)
    await colleague.say(channel, "Lunch?")

    await operator.shortcut(said[3])
    await operator.submit()
    card = await bot.card(channel)
    sent = await evidence(bot, operator, card)

    assert card.thread == (await channel.shows("Opening of A")).thread == head.ts
    wanted = ["lag is 40 s", "The disk is full.", "Vendor quote is 12k", "forwarded from colleague"]
    assert all(words in sent for words in [*wanted, *(message.text for message in said)])
    assert "between us" not in sent and "Lunch?" not in sent


async def test_the_shortcut_can_leave_the_thread_out(bot, operator, colleague, channel):
    head = await colleague.upload(channel, "plan.md", b"Step one: freeze.")
    await colleague.reply(head, "A remark.")
    await operator.shortcut(head)
    await operator.submit({"Evidence": "Only this message"})
    card = await bot.card(channel)
    sent = await evidence(bot, operator, card)
    assert "plan.md" in card.text and "Step one: freeze." in sent and "A remark." not in sent


async def test_a_mention_gets_one_button_and_a_council_in_its_thread(
    bot, slack, operator, colleague, channel
):
    head = await colleague.say(channel, "Queries time out at noon.")
    with slack.delivery.holding() as events:
        await operator.mention(channel, QUESTION, thread=head)
    assert {event["type"] for event in events} == {"message", "app_mention"}
    await asyncio.gather(*(slack.delivery.event(event) for event in events * 2))
    offer = await channel.shows("Convene")
    await operator.click(offer, "Convene")
    await operator.submit()
    card = await bot.card(channel)
    await slack.delivery.event(events[0], retry=1)

    assert (offer.thread, card.thread) == (head.ts, head.ts) and QUESTION in card.text
    assert await bot.said(card) == [("evidence", "Queries time out at noon.")]
    assert "Queries time out at noon." in await evidence(bot, operator, card)
    assert channel.saying("Convene") == [offer]
    await operator.click(offer, "Convene")
    await operator.told(f"Council {id_on(card)} was opened from this")


@pytest.mark.parametrize("others", [1, 2], ids=["two people", "a group"])
async def test_a_command_among_people_makes_a_private_channel(
    bot, slack, operator, colleague, others
):
    private = slack.direct(operator, *[colleague, slack.person("admin")][:others])
    await operator.command(private, QUESTION)
    assert (await operator.sees("Place")).choices("Place") == ["A new private channel"]
    await operator.submit({"Other operators": [colleague]})
    room = await made(slack)
    card = await bot.card(room)

    assert (room.kind, room.members) == ("private", {BOT, operator.id, colleague.id})
    assert (await operator.told(f"<#{room.id}>")).channel is private
    await colleague.say(room, "Mind the freeze.")
    assert "Mind the freeze." in await evidence(bot, operator, card)
    assert (await room.shows("Opening of A")).thread is None


async def test_a_direct_message_to_the_bot_makes_a_private_channel(bot, slack, operator):
    slack.channel(NEW_CHANNEL)
    await operator.upload(operator.direct, "notes.txt", b"The disk is full.", QUESTION)
    await operator.click(await operator.told("Convene"), "Convene")
    await operator.submit()
    await operator.told("is open in")
    (room,) = [c for c in slack.channels.values() if c.name.startswith(f"{NEW_CHANNEL}-")]
    assert "The disk is full." in await evidence(bot, operator, await bot.card(room))


async def test_the_shortcut_among_people_says_that_it_has_one_message(
    bot, slack, operator, colleague
):
    message = await colleague.say(
        slack.direct(operator, colleague), "The vendor doubled its price."
    )
    await operator.shortcut(message)
    await operator.sees("only this message")
    await operator.submit({"Question": QUESTION})
    card = await bot.card(await made(slack))
    assert "The vendor doubled its price." in await evidence(bot, operator, card)


async def test_the_builder_sets_seats_budget_and_operators(bot, slack, operator, channel):
    outsider = slack.person("outsider")
    await operator.command(channel)
    builder = await operator.sees("$200 is left this month")
    operator.fill({"Question": QUESTION, "Budget": "Quick", "Other operators": [outsider]})
    await operator.choose("Kind of council", "Work out a plan")
    await operator.click(builder, "Remove", nth=1)
    assert "Remove" not in builder.buttons
    await operator.click(builder, "Add a seat")
    await operator.submit({"Model": "opus", "Effort": "Low", "Or write": "You are on call."})
    await operator.click(builder, "B · sonnet")
    preset = operator.modal.choices("Persona")[1]
    await operator.submit({"Model": "haiku", "Persona": preset})
    assert "C · opus, low effort, You are on call." in builder.buttons
    await operator.submit()

    charter = (await bot.council(await bot.card(channel))).charter
    assert [seat.name for seat in charter.seats] == ["opus", "haiku", "opus-2"]
    assert charter.seats[1].lens == preset.lower()
    assert (charter.seats[2].effort, charter.seats[2].persona) == ("low", "You are on call.")
    assert (charter.question, charter.budget.turns, charter.budget.usd) == (QUESTION, 15, 2)
    assert [person.name for person in charter.operators] == ["operator", "outsider"]
    assert outsider.id in channel.members


async def test_a_seat_is_offered_only_the_efforts_that_its_model_takes(
    installation, operator, channel
):
    toml = '[seats.opus]\nefforts = ["low", "high"]\neffort = "high"\n[seats.haiku]\nefforts = []\n'
    bot = await installation.start(toml=toml)
    await operator.command(channel, QUESTION)
    builder = await operator.sees("Kind of council")
    await operator.click(builder, "Add a seat")
    await operator.choose("Model", "opus")
    assert operator.modal.choices("Effort") == ["The seat's usual", "Low", "High"]
    operator.fill({"Effort": "Low", "Or write": "You are on call."})
    await operator.choose("Model", "haiku")
    assert "Effort" not in operator.modal.text
    assert await operator.submit() == {}
    await operator.submit()
    seat = (await bot.council(await bot.card(channel))).charter.seats[-1]
    assert (seat.name, seat.effort, seat.persona) == ("haiku", None, "You are on call.")


async def test_each_kind_brings_its_own_seats_and_fields(bot, operator, channel):
    for nth, (name, kind) in enumerate(bot.councils.protocols().items()):
        await operator.command(channel, QUESTION)
        builder = await operator.sees("Kind of council")
        if kind.flaw:
            await operator.click(builder, "More")
        await operator.choose("Kind of council", kind.purpose)
        seats = [label.partition(" · ")[2] for label in builder.buttons if " · " in label]
        assert seats == bot.councils.default_seats(name, "default")
        chosen = {field: field.options[-1] for field in kind.builder_fields if field.options}
        await operator.submit({field.label: option.label for field, option in chosen.items()})
        charter = (await bot.council(await bot.card(channel, nth))).charter
        assert charter.protocol == name
        assert all(charter.options[field.id] == option.value for field, option in chosen.items())


async def test_an_empty_question_keeps_the_builder_open(bot, operator, channel):
    await operator.command(channel)
    assert "empty" in (await operator.submit({"Question": "  "}))["Question"]
    assert operator.modal and await bot.rows() == []


@pytest.mark.parametrize("place", ["Here", "A new private channel"])
async def test_a_double_click_opens_one_council(bot, slack, operator, channel, place):
    await operator.command(channel, QUESTION)
    modal = await operator.sees("Place")
    operator.fill({"Place": place})
    assert await asyncio.gather(operator.send(modal), operator.send(modal)) == [{}, {}]
    await bot.card(channel if place == "Here" else await made(slack))
    assert await operator.send(modal) == {}
    await bot.start()
    assert len(await bot.rows()) == 1
    assert len(slack.called("conversations.create")) == (place != "Here")


async def test_a_whole_channel_holds_one_open_council(bot, operator, channel):
    card = await bot.convene(operator, channel, {"Place": "The whole"})
    await operator.command(channel, "Another question?")
    await operator.submit({"Place": "The whole"})
    failed = await operator.told(f"Council {id_on(card)} is still open here")
    await operator.click(failed, "Change")
    await operator.submit({"Place": "Here"})
    assert "Another question?" in (await bot.card(channel, 1)).text


async def test_the_bot_joins_a_public_channel_by_itself(bot, slack, operator):
    public = slack.channel("public", operator, bot=False)
    await bot.convene(operator, public)
    assert BOT in public.members


async def test_a_private_channel_needs_an_invitation_and_retry_keeps_all(bot, slack, operator):
    private = slack.channel("private", operator, private=True, bot=False)
    await operator.command(private, QUESTION)
    await operator.sees("/invite @Council")
    await operator.submit({"Budget": "Deep", "Files": [slack.file("a.txt", b"The disk is full.")]})
    failed = await operator.told("/invite @Council")
    assert await bot.rows() == []

    await operator.click(failed, "Change")
    await operator.sees("Already attached: a.txt")
    private.members.add(BOT)
    await operator.click(failed, "Retry")
    card = await bot.card(private)
    assert "of $40" in card.text and "The disk is full." in await evidence(bot, operator, card)


async def test_a_launch_names_who_is_missing_and_makes_its_channel_once(
    bot, slack, operator, channel
):
    guest = slack.person("guest", guest=True)
    await operator.command(channel, QUESTION)
    await operator.submit({"Place": "A new private", "Other operators": [guest]})
    failed = await operator.told("guest could not be invited")
    assert await bot.rows() == []
    slack.named(NEW_CHANNEL).members.add(guest.id)
    await operator.click(failed, "Retry")
    await bot.card(slack.named(NEW_CHANNEL))
    assert len(slack.called("conversations.create")) == 1


@pytest.mark.parametrize("place", ["In this message", "A new private"])
async def test_a_private_thread_is_shown_to_nobody_new(bot, slack, operator, colleague, place):
    private = slack.channel("private", operator, private=True)
    await operator.shortcut(await operator.say(private, "A secret."))
    await operator.submit({"Place": place, "Other operators": [colleague]})
    await operator.told("does not include colleague")
    assert await bot.rows() == slack.called("conversations.invite") == []


async def test_a_launch_names_a_missing_key(installation, operator, channel):
    bot = await installation.start(toml='[council]\nseats = ["opus", "gpt"]', OPENAI_API_KEY="")
    await operator.command(channel, QUESTION)
    await operator.submit()
    assert "Retry" in (await operator.told("OPENAI_API_KEY")).buttons
    assert await bot.rows() == []


async def test_a_builder_that_slack_does_not_open_keeps_the_question(bot, slack, operator, channel):
    slack.fail("views.open", "expired_trigger_id")
    await operator.command(channel, QUESTION)
    await operator.click(await operator.told("did not open"), "Retry")
    await operator.submit()
    assert QUESTION in (await bot.card(channel)).text


async def test_a_payload_picks_neither_a_scope_nor_a_seat_outside_it(installation, slack, operator):
    bot = await installation.start(toml=PAYMENTS)
    payments = slack.channel("payments", operator, id="C0PAY")
    await operator.command(payments, QUESTION)
    builder = await operator.sees("Seats")
    await operator.click(builder, "Add a seat")
    assert [label.split()[0] for label in operator.modal.choices("Model")] == ["sonnet", "haiku"]
    assert "not allowed here" in (await operator.submit({"Model": {"value": "opus"}}))["Model"]
    operator.modals.pop()

    forged = {**builder.input("Budget"), "block_id": "scope"}
    builder.data["blocks"].append(forged)
    builder.typed["scope"] = {"value": "default"}
    await operator.submit()
    charter = (await bot.council(await bot.card(payments))).charter
    seats = {seat.name for seat in (*charter.seats, charter.facilitator, charter.chairman)}
    assert (charter.scope, seats) == ("payments", {"sonnet", "haiku"})


async def test_a_payload_cannot_widen_the_place_or_use_anothers_draft(
    bot, slack, operator, colleague
):
    await operator.command(slack.direct(operator, colleague), QUESTION)
    builder = await operator.sees("Place")
    assert "someone else's" in (await colleague.send(builder))["errors"]["question"]
    await operator.submit({"Place": {"value": "channel"}})
    await operator.told("cannot run there")
    assert await bot.rows() == []


async def test_a_channel_that_the_bot_made_keeps_its_scope(installation, slack, models, operator):
    bot = await installation.start(toml=PAYMENTS)
    await operator.command(slack.channel("payments", operator, id="C0PAY"), QUESTION)
    await operator.submit({"Place": "A new private"})
    room = await made(slack)
    await bot.card(room)

    await bot.start(toml=f'{PAYMENTS}[scopes.open]\nchannels = ["{room.id}"]')
    await evidence(bot, operator, await bot.convene(operator, room))
    assert {row.scope for row in await bot.rows()} == {"payments"}
    seats = [seen.model for seen in models.seen if not scripts.is_facilitator(seen)]
    assert seats and all("sonnet" in model or "haiku" in model for model in seats)


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("What's our Café's Q3 plan?", "council-whats-cafes-q3-plan"),
        ("移行すべきか", "council-question"),
        ("x" * 200, "council-" + "x" * 62),
    ],
)
def test_a_channel_is_named_after_its_question(question, name):
    assert channel_name(question) == name


async def test_the_builder_says_at_once_that_a_thread_is_taken(bot, operator, card):
    await operator.shortcut(card)
    await operator.sees(f"Council {id_on(card)} is still open here")
