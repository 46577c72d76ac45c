"""Which buttons a council has now, and what pressing one does."""

import math

from bot.council import protocols
from bot.council.engine import closing, framing, operators
from bot.council.engine.operators import NotAnOperator, expect, say
from bot.council.model import events as ev
from bot.council.model.charter import PRESETS, Person
from bot.council.model.commands import Act
from bot.council.model.entries import Question
from bot.council.model.state import Council, Member
from bot.council.model.view import Action, Field
from bot.council.refusal import Refused
from bot.council.rules import buttons, protocol, roster
from bot.council.text.wording import count, dollars, listed


def for_council(council: Council) -> list[Action]:
    if council.outcome:
        usual = [] if council.kind.is_aside else [f.button for f in protocols.follow_ups().values()]
        unheard = [buttons.PASS_ON] if council.unheard else []
        return protocol.presentation_of(council).afterwards([*usual, *unheard, buttons.TRANSCRIPT])
    own = (
        protocol.steering_of(council).actions(council)
        if council.objective
        else framing.actions(council)
    )
    return [*own, *for_pause(council), buttons.END, _people(council), buttons.TRANSCRIPT]


def for_pause(council: Council) -> list[Action]:
    if not council.paused:
        return [] if council.charter.unattended else [buttons.PAUSE]
    return [_add_budget(council)] if council.paused.cause == "budget" else [buttons.RESUME]


def offered(council: Council) -> list[Action]:
    """Every action that can be taken now."""
    actions = for_council(council)
    for member in council.members.values():
        actions += buttons.for_member(council, member)
    if council.outcome:
        return actions
    for question in council.questions.open:
        actions += buttons.for_question(council, question)
    actions += [buttons.GO_ON] if council.questions.open else []
    actions += [buttons.PASS_ON] if council.unheard else []
    if all(action.id != "add_budget" for action in actions):
        actions.append(_add_budget(council))
    return actions


def _add_budget(council: Council) -> Action:
    more = PRESETS["quick"].pooled(len(council.seated))
    turns = Field(id="turns", label="More turns", initial=str(more.turns), optional=True)
    usd = Field(id="usd", label="More dollars", initial=f"{more.usd:g}", optional=True)
    fields = (turns, usd) if council.kind.caps_turns else (usd,)
    return Action(id="add_budget", label="Add budget", fields=fields, style="primary")


def _people(council: Council) -> Action:
    now = "\n".join(f"{person.id}:{person.name}" for person in council.operators)
    people = Field(id="operators", label="Operators", kind="people", initial=now)
    return Action(id="people", label="People", fields=(people,))


def act(council: Council, act: Act) -> str:
    action = _allowed(council, act)
    values = {field.id: "" for field in action.fields} | act.values | action.args
    for field in action.fields:
        value, legal = values[field.id], [option.value for option in field.options]
        if not value.strip() and not field.optional:
            raise Refused(f"{action.label} needs a value for {field.id!r} ({field.label}).")
        if value and legal and value not in legal:
            raise Refused(f"{field.id!r} must be {listed(legal, 'or')}, not {value!r}.")
    act = Act(act.by, act.action, values, act.seq, act.admin)
    reply = _carry_out(council, action, act)
    written = (values[field.id] for field in action.fields if field.kind == "paragraph")
    if not council.outcome:
        expect(council, operators.links_in("\n".join(written), act.by.id), act.by.name, key="")
    return reply


def _carry_out(council: Council, action: Action, act: Act) -> str:
    values = act.values
    match action.id:
        case "lock":
            return framing.lock(council, act.seq)
        case "edit":
            return framing.edit(council, act)
        case "pause":
            council.record(ev.Paused(cause="operator", reason=f"{act.by.name} paused it."))
        case "resume":
            council.record(ev.Resumed())
        case "end":  # An admin stops it, and does not judge it.
            if not (
                council.is_operator(act.by.id) and protocol.steering_of(council).winds_up(council)
            ):
                closing.cut_short(council)
        case "answer" | "go_on" if "question" in action.args:
            _settle(council, council.questions.asked[int(values["question"])], act)
        case "pass_on":
            raise Refused("Their words are only in Slack. Press Pass on, on the council's card.")
        case "go_on":
            council.record(ev.QuestionsPassed())
        case "stop":
            for turn in [t for t in council.running.values() if t.actor == values["seat"]]:
                council.fail(turn, f"{act.by.name} stopped it")
        case "retry":
            council.record(ev.Retried(label=values["seat"]))
        case "excuse":
            council.record(ev.Excused(label=values["seat"]))
        case "replace":
            _replace(council, council.members[values["seat"]], values["with"])
        case "people":
            _change_operators(council, values["operators"])
        case "add_budget":
            return _raise_budget(council, act)
        case _:
            return protocol.steering_of(council).act(council, act)
    return ""


def _allowed(council: Council, act: Act) -> Action:
    actions = [a for a in offered(council) if a.who != "reader" and not a.opens]
    named = [action for action in actions if action.id == act.action]
    by_admin = act.admin and any(action.who == "admin" for action in named)
    if not council.is_operator(act.by.id) and not by_admin:
        raise NotAnOperator
    if act.action == buttons.STOP.id and "seat" in act.values:
        member = roster.find(council, act.values["seat"])
        named = [action for action in named if action.args["seat"] == member.label]
        if not named:
            raise Refused(f"{member} is not working, so there is nothing to stop.")
    if act.action in ("retry", "replace", "excuse") and "seat" in act.values:
        member = roster.find(council, act.values["seat"])
        if member.excused or not council.failure(member.label):
            raise Refused(f"{member} is not a failed seat, so there is nothing to {act.action}.")
        if act.action == "excuse" and (reason := buttons.against_excusing(council, member)):
            raise Refused(reason)
        named = [action for action in named if action.args["seat"] == member.label]
    if any("question" in action.args for action in named):
        named = _for_the_question(named, act.values.get("question"))
    if len(named) > 1:
        ((what, value),) = named[0].args.items()
        raise Refused(f"Say which {what} to {act.action}, as in {what}={value}.")
    if not named:
        now = listed(dict.fromkeys(action.id for action in actions), "or")
        raise Refused(f"{act.action!r} cannot be done now. You can: {now}.")
    return named[0]


def _for_the_question(actions: list[Action], number: str | None) -> list[Action]:
    if found := [action for action in actions if action.args.get("question") == number]:
        return found
    if number is None:
        return actions
    numbers = listed((action.args["question"] for action in actions if action.args), "or")
    raise Refused(f"No question {number!r} is open. Give {numbers}.")


def _settle(council: Council, question: Question, act: Act) -> None:
    change = ev.QuestionChanged(number=question.number, to="dismissed")
    if act.action == "answer":
        text = act.values["text"].strip()
        seq = say(council, "answer", f"Q{question.number}: {text}", act.by.name)
        change = change.but(to="answered", text=text, entry=seq)
    council.record(change)


def _replace(council: Council, member: Member, name: str) -> None:
    if any(turn.actor == member.label for turn in council.running.values()):
        raise Refused(f"{member} still has a turn running. Replace it when that has ended.")
    seat = next(seat for seat in council.charter.catalogue if seat.name == name)
    if member.votes:
        if member.seat.persona or member.seat.lens:
            seat = seat.but(lens=member.seat.lens, persona=member.seat.persona)
        others = [other.seat for other in council.seats if other is not member]
        if council.kind.lenses_are_roles:
            seat = roster.named_apart(seat, others)
        else:
            seat = roster.set_apart(seat, others, council.charter.lenses)
    council.record(ev.Seated(label=member.label, seat=seat, votes=member.votes))


def _change_operators(council: Council, lines: str) -> None:
    opener = council.operators[0]
    people = {opener.id: opener}
    for line in filter(str.strip, lines.splitlines()):
        who, _, name = line.strip().partition(":")
        people.setdefault(who, Person(id=who, name=name or who))
    council.record(ev.OperatorsChanged(operators=tuple(people.values())))


def _raise_budget(council: Council, act: Act) -> str:
    if act.seq is not None and act.seq < council.spending.budget_added_at:
        raise Refused("Budget was added since that message. The card shows what is left.")
    wrong = Refused("Add a whole number of turns, an amount of dollars, or both: 10 and 2.50, say.")
    try:
        turns = int(act.values.get("turns") or 0)
        usd = float(act.values["usd"].strip().removeprefix("$") or 0)
    except ValueError:
        raise wrong from None
    if min(turns, usd) < 0 or not math.isfinite(usd) or turns == usd == 0:
        raise wrong
    council.record(ev.BudgetAdded(turns=turns, usd=usd))
    return f"Added {count(turns, 'turn')} and {dollars(usd)}."
