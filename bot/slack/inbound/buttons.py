"""A council's buttons and forms. Each press becomes one command, or opens something to read."""

import asyncio

from slack_sdk.models.views import View

from bot.council.display import messages
from bot.council.engine.operators import NotAnOperator
from bot.council.model.commands import Act
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.model.view import Action, Card, Message, Section
from bot.council.refusal import Refused
from bot.council.rules.buttons import PASS_ON
from bot.report import decision
from bot.runtime import decisions
from bot.slack.inbound import access, colleagues, history, joining, sharing
from bot.slack.outbound.directory import is_shared
from bot.slack.outbound.notes import Asker
from bot.slack.outbound.place import reference_to
from bot.slack.views import actions, blocks, drawing, forms
from bot.slack.views.drawing import Origin, Press
from bot.slack.workspace import Workspace

TRANSCRIPT = "transcript"  # In place of a message's hash.


async def press(slack: Workspace, body: Json) -> None:
    asker, container = Asker.of(body), body.get("container", {})
    form = Press.model_validate_json(body["actions"][0]["value"])
    council = await slack.councils.council(form.council)
    if form.key and "message_ts" in container and not container.get("is_ephemeral"):
        # Earlier formats kept no record of their messages, so a press is how we learn of one.
        own = council.charter.address.channel
        reference = reference_to(asker.channel, container["message_ts"], own)
        await slack.councils.look_after(reference, await slack.place.recall(form))
    try:
        action = await _offered(slack, council, form, asker)
    except NotAnOperator as refusal:
        slack.later(slack.notes.tell(asker, joining.not_an_operator(council, str(refusal))))
        return
    if action.who == "reader":
        await _read(slack, body, Origin(council=council.id, key=TRANSCRIPT))
    elif action.id == actions.SHARE.id:
        await _show(slack, body, await sharing.form(slack, council))
    elif action.id == PASS_ON.id:
        await colleagues.offer(slack, body, council)
    elif action.id == actions.ARCHIVE.id:
        await sharing.archive(slack, council)
    elif action.fields:
        warning = [blocks.paragraph(action.confirm)] if action.confirm else []
        drawn = [*warning, *forms.inputs(action.fields)]
        modal = blocks.modal(action.label, drawn, id="form", carries=form.packed(), submit="Submit")
        await _show(slack, body, modal)
    else:
        await _carry_out(slack, council, action, form, asker, {}, body["trigger_id"])


async def submit(slack: Workspace, body: Json) -> None:
    view, asker = body["view"], Asker.of(body)
    form = Press.model_validate_json(view["private_metadata"])
    council = await slack.councils.council(form.council)
    action, values = await _offered(slack, council, form, asker), forms.filled(view)
    for field in action.fields:
        if field.kind == "people":
            people = await joining.operators(slack, values.get(field.id, "").split())
            new = [person for person in people if not council.is_operator(person.id)]
            await joining.invite(slack, council.charter.address, new)
            values[field.id] = joining.pairs(people)
    await _carry_out(slack, council, action, form, asker, values, view["id"])


async def turn_page(slack: Workspace, body: Json) -> None:
    await _read(slack, body, Origin.model_validate_json(body["actions"][0]["value"]))


async def _offered(slack: Workspace, council: Council, press: Press, asker: Asker) -> Action:
    """The action as it was shown, if it can still be taken, and by this person."""
    shown = (await slack.place.recall(press)).actions if press.key else ()
    wanted = press.action, press.args
    drawn = [action for action in shown if (action.id, action.args) == wanted]
    decided = await slack.councils.decisions.of(council)
    offered = [*actions.offered(council), *decision.offered(council, decided)]
    live = [action for action in offered if (action.id, action.args) == wanted]
    action = next(iter(drawn or live), None)
    if action and action.who == "reader":
        return action
    if not live and decided and press.action in decision.STATE_AFTER:
        raise decisions.already(decided)
    if not action or not live:
        now = "is over" if council.outcome else "has moved on"
        raise Refused(f"Council {council.id} {now}. Its card shows what can be done now.")
    as_admin = action.who == "admin" and asker.id in slack.settings.admins
    if not council.is_operator(asker.id) and not as_admin:
        raise NotAnOperator
    if reserved := access.OPEN if action.opens else access.RESERVED.get(action.id):
        await access.refuse_outsider(slack, asker.id, reserved)
    return action


async def _carry_out(
    slack: Workspace,
    council: Council,
    action: Action,
    form: Press,
    asker: Asker,
    values: dict[str, str],
    request: str,
) -> None:
    by = await slack.directory.person(asker.id)
    if action.opens:
        channel = await slack.directory.channel_lately(council.charter.address.channel)
        await slack.councils.carry_on(
            council.id,
            by,
            values,
            action.id,
            request_key=f"{council.id}/{action.id}/{request}",
            shared=is_shared(channel),
            aside_at=await slack.councils.aside_address(council),
        )
        return
    if state := decision.STATE_AFTER.get(action.id):
        note, review = values.get("note", ""), values.get("review", "")
        await slack.councils.decisions.decide(council, by, state, note, review)
        return
    act = Act(by, action.id, values | action.args, form.seq, admin=by.id in slack.settings.admins)
    await history.steer(slack, council, act)


async def _read(slack: Workspace, body: Json, origin: Origin) -> None:
    asker, council = Asker.of(body), await slack.councils.council(origin.council)
    item: Card | Message
    if origin.key == TRANSCRIPT:
        item = await asyncio.to_thread(_transcript, council)
    elif origin.key:
        item = await slack.place.recall(origin)
    else:
        item = actions.added_to(
            await slack.councils.decisions.card(council), council.charter.address
        )
    allowed = council.is_operator(asker.id) or (isinstance(item, Message) and item.is_shared)
    if not allowed and not await access.can_see(slack, asker, council.charter.address.channel):
        raise Refused("That council is in a place that you cannot see.")
    modal = await asyncio.to_thread(drawing.in_full, item, origin)
    if "view" in body and body["actions"][0]["action_id"].startswith("page:"):
        await slack.client.views_update(view_id=body["view"]["id"], view=modal)
    else:
        await _show(slack, body, modal)


async def _show(slack: Workspace, body: Json, modal: View) -> None:
    show = slack.client.views_push if "view" in body else slack.client.views_open
    await show(trigger_id=body["trigger_id"], view=modal)


def _transcript(council: Council) -> Message:
    sections = []
    for said in messages.transcript(council):
        who = drawing.byline(said.speaker) if said.speaker else ""
        title = " · ".join(filter(None, [who, said.title]))
        files = ", ".join(file.name for file in said.files)
        more = (f"**{section.title}**\n\n{section.text}" for section in said.sections)
        sections.append(Section(title=title, text="\n\n".join([said.text, *more, files])))
    question = council.charter.question
    return Message(
        council=council.id,
        seq=council.seq,
        title="Question",
        text=question,
        sections=tuple(sections),
    )
