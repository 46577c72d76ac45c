"""The one way through: a command goes in, and events come out.

What all councils share is decided here and in `framing`, `operators` and `controls`. The rest
is asked of the council's `Rules`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.council import commands as cmd
from bot.council import controls, framing, operators, protocols, roster, schema
from bot.council import events as ev
from bot.council.entry import FACILITATOR
from bot.council.rules import Brief, Need
from bot.council.state import Council, Turn, actor_of
from bot.council.value import Refused
from bot.council.wording import count, dollars

ANSWER_TRIES = 2


class Over(Refused):
    """The council has closed."""


class TurnGivenUp(Refused):
    """A late word from a turn that is no longer running."""


@dataclass(frozen=True)
class Decision:
    council: Council
    events: tuple[ev.Event, ...]
    reply: str = ""
    refusal: Refused | None = None


def start(id: str, opened: ev.Opened) -> Council:
    """A council before its first event."""
    rules, charter = protocols.rules_for(opened.charter).begin(opened.charter)
    return Council(id, charter, rules, charter.budget, charter.operators)


def fold(id: str, events: Iterable[ev.Event], council: Council | None = None) -> Council:
    council = council and council.fork()
    for event in events:
        if council is None:
            assert isinstance(event, ev.Opened)
            council = start(id, event)
        council.evolve(event)
    assert council is not None
    return council


def open_council(id: str, command: cmd.Open) -> Decision:
    charter = command.charter
    if not charter.question.strip():
        raise Refused("The question is empty. Say what you want the council to decide.")
    opened = ev.Opened(charter=charter.but(seats=roster.arrange(charter.seats, charter.lenses)))
    council = start(id, opened)
    council.record(opened)
    opener = charter.operators[0].name
    operators.bring(council, command.quotes)
    for file in command.files:
        operators.add_file(council, file, opener)
    for sentence in command.unreadable:
        operators.say(council, "unreadable", sentence, opener)
    operators.expect(council, command.uploads, opener, key="")
    if command.lock or not council.rules.needs_framing():
        framing.lock(council, None)
    return _settled(council, hearing=True)


def decide(stored: Council, command: cmd.Command, hearing: bool = True) -> Decision:
    """`hearing`: whatever operators have said so far has reached the council."""
    if stored.outcome:
        return Decision(stored, (), refusal=Over(f"Council {stored.id} is over. Continue it."))
    council = stored.fork()
    try:
        return _settled(council, hearing, reply=_carry_out(council, command))
    except Refused as refusal:
        if not council.new_events:
            return Decision(stored, (), refusal=refusal)
        return _settled(council, hearing, refusal=refusal)


def _carry_out(council: Council, command: cmd.Command) -> str:
    match command:
        case cmd.Post():
            return operators.post(council, command)
        case cmd.Withdraw():
            return operators.withdraw(council, command)
        case cmd.FinishReading():
            return operators.finish_reading(council, command)
        case cmd.Act():
            return controls.act(council, command)
        case cmd.Move():
            return _move(council, _turn(council, command.turn), command)
        case cmd.StartTurns():
            _start_turns(council, command.out_of_money)
        case cmd.RecordCall():
            council.record(ev.CallMade(turn=_turn(council, command.turn).id, call=command.call))
        case cmd.EndTurn(unfinished=False):
            _end(council, _turn(council, command.turn), "done")
        case cmd.EndTurn():
            _end(council, _turn(council, command.turn), "lost" if council.paused else "unfinished")
        case cmd.FailTurn():
            _fail(council, _turn(council, command.turn), command.reason)
        case cmd.Recover():
            for turn in list(council.running.values()):
                _end(council, turn, "lost")
        case cmd.LosePlace() if not council.lost_place:
            council.record(ev.Paused(cause="place", reason=command.reason))
    return ""


def _turn(council: Council, id: int) -> Turn:
    if id not in council.running:
        raise TurnGivenUp("That turn is over.")
    return council.running[id]


def _end(council: Council, turn: Turn, how: ev.Ending) -> None:
    council.record(ev.TurnEnded(turn=turn.id, conversation=turn.conversation, how=how))


def _fail(council: Council, turn: Turn, reason: str) -> None:
    _end(council, turn, "failed")
    council.record(ev.Failed(conversation=turn.conversation, reason=reason))


def _move(council: Council, turn: Turn, move: cmd.Move) -> str:
    if move.name != "answer":
        if turn.actor == FACILITATOR:
            raise Refused("Answer in the schema that you were given.")
        return council.rules.decide(council, turn, move)
    wanted = brief(council, turn.conversation).schema
    if wanted is None:
        raise Refused("There is no tool called answer.")
    try:
        schema.check(move.arguments, wanted)
        if turn.actor == FACILITATOR:
            reply = framing.draft(council, turn, move.arguments)
        else:
            reply = council.rules.decide(council, turn, move)
    except Refused as refusal:
        council.record(ev.AnswerRefused(turn=turn.id))
        if turn.refusals + 1 == ANSWER_TRIES:
            _fail(council, turn, f"it gave no valid answer in {ANSWER_TRIES} tries. {refusal}")
        raise
    _end(council, turn, "done")
    return reply


def brief(council: Council, conversation: str) -> Brief:
    if conversation == FACILITATOR:
        return framing.brief(council)
    return council.rules.brief(council, conversation)


def due(council: Council) -> list[str]:
    """The conversations that would start a turn now, budget allowing."""
    # First impressions are formed on the evidence, so the first turns wait for it.
    if council.outcome or (council.reading and not council.usage.turns):
        return []
    wanted = council.rules.due(council) if council.objective else framing.due(council)
    busy = {turn.conversation for turn in council.running.values()}
    return [
        name
        for name in wanted
        if name not in busy
        and name not in council.failures
        and not council.members[actor_of(name)].excused
    ]


def can_start(council: Council) -> bool:
    return not council.paused and not _spent(council) and bool(due(council))


def _spent(council: Council) -> str:
    used, budget = council.usage, council.budget
    if used.usd >= budget.usd:
        return f"It has spent {dollars(used.usd)} of its {dollars(budget.usd)}."
    if council.objective and council.rules.caps_turns and used.turns >= budget.turns:
        return f"It has used its {count(budget.turns, 'turn')}."
    return ""


def _start_turns(council: Council, out_of_money: str) -> None:
    if not can_start(council):
        return
    if out_of_money:
        if not council.running:
            council.record(ev.Paused(cause="month", reason=out_of_money))
        return
    # With few turns left, whoever has waited longest goes first.
    for name in sorted(due(council), key=lambda name: council.conversation(name).last_seq):
        if not _spent(council):
            council.record(ev.TurnStarted(conversation=name, counted=name != FACILITATOR))


def _settled(
    council: Council, hearing: bool, reply: str = "", refusal: Refused | None = None
) -> Decision:
    if not council.outcome and council.objective:
        council.rules.settle(council)
        _close(council, hearing)
    if not council.outcome:
        _mind_budget(council)
        for need in needs(council):
            if need.key not in council.told:
                council.record(ev.Told(need=need.key))
    events, council.new_events = tuple(council.new_events), []
    return Decision(council, events, reply, refusal)


def _close(council: Council, hearing: bool) -> None:
    outcome = council.rules.outcome(council)
    deaf = not hearing or bool(council.lost_place)
    if outcome and not deaf and not council.reading:
        council.record(ev.Closed(outcome=outcome))
    elif council.held != (held := bool(outcome) and deaf):
        council.record(ev.Held(on=held))


def _mind_budget(council: Council) -> None:
    spent = _spent(council)
    if council.paused:
        if council.paused.cause == "budget" and not spent:
            council.record(ev.Resumed())
    elif spent and not council.running and not council.held and due(council):
        council.record(ev.Paused(cause="budget", reason=spent))


def needs(council: Council) -> list[Need]:
    """What the council wants from its operator, the most pressing first."""
    if council.outcome:
        return []
    found = []
    if paused := council.paused:
        fix = "Add budget" if paused.cause == "budget" else "Resume"
        sentence = f"{paused.reason} {fix} to go on; nothing is lost."
        actions = (*controls.for_pause(council), controls.END)
        found.append(Need(f"pause:{council.paused_at}", sentence, "Paused", actions=actions))
    for name, (seq, reason) in council.failures.items():
        member = council.members[actor_of(name)]
        if not member.excused and blocks(council, member.label):
            own = [] if council.objective else framing.actions(council)
            actions = (*controls.for_member(council, member), *own)
            sentence = f"{member} failed: {reason.rstrip('.')}."
            found.append(Need(f"failure:{seq}", sentence, "A seat failed", actions=actions))
    for seq in council.questions:
        sentence = f"{council.author(council.entries[seq])} asks you a question. Reply to answer."
        found.append(Need(f"question:{seq}", sentence, actions=(controls.GO_ON,), entry=seq))
    return found + (council.rules.needs(council) if council.objective else framing.needs(council))


def blocks(council: Council, label: str) -> bool:
    """Whether this member's failure leaves the council needing its operator."""
    return council.rules.needs_every_seat or not council.members[label].votes


def is_busy(council: Council) -> bool:
    """Whether a driver has work here."""
    return bool(council.running or council.reading) or can_start(council)


def status(council: Council) -> str:
    if council.outcome:
        return "concluded" if council.outcome.concluded else "ended"
    if council.paused:
        return "paused"
    if not council.objective:
        return "framing"
    return "working" if is_busy(council) or council.held else "waiting"


def waiting_for(council: Council) -> str | None:
    return next((need.sentence for need in needs(council)), None)
