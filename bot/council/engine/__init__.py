"""The one way through: a command goes in, and events come out.

What all councils share is decided here and in `framing`, `operators` and `controls`. The rest
is asked of the council's `Rules`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.council import protocols
from bot.council.engine import closing, controls, framing, operators, turns
from bot.council.engine.turns import brief as brief
from bot.council.engine.turns import can_start as can_start
from bot.council.engine.turns import due as due
from bot.council.model import commands as cmd
from bot.council.model import events as ev
from bot.council.model.calls import Spending
from bot.council.model.charter import Charter
from bot.council.model.state import Council, actor_of
from bot.council.refusal import Refused
from bot.council.rules import buttons, choices, protocol, roster
from bot.council.rules.protocol import Need
from bot.council.text.wording import listed


class Over(Refused):
    """The council has closed."""


@dataclass(frozen=True)
class CommandResult:
    council: Council
    events: tuple[ev.Event, ...]
    reply: str = ""
    refusal: Refused | None = None
    said: Sequence[turns.MoveResult] = ()  # Of each move of a response.


def start(id: str, opened: ev.Opened) -> Council:
    """A council before its first event."""
    kind = protocols.kind_of(opened.charter)
    rules, charter = kind.rules.begin(opened.charter)
    return Council(id, charter, kind, rules, Spending(charter.budget), charter.operators)


def fold(id: str, events: Iterable[ev.Event], council: Council | None = None) -> Council:
    council = council and council.fork()
    for event in events:
        if council is None:
            assert isinstance(event, ev.Opened)
            council = start(id, event)
        council.evolve(event)
    assert council is not None
    return council


def checked_charter(charter: Charter) -> Charter:
    """Return a charter as a council would hold it. Raises `Refused` if it can open none."""
    if not charter.question.strip():
        raise Refused("The question is empty. Say what you want the council to decide.")
    kind = protocols.kind_of(charter)
    if not kind.is_aside:
        charter = charter.but(seats=roster.arrange(charter.seats, charter.lenses))
    if charter.choices and kind.no_verdict:
        able = listed((each.name for each in protocols.REGISTERED if not each.no_verdict), "or")
        raise Refused(f"{charter.protocol} takes no choices: {kind.no_verdict}. Use {able}.")
    if charter.choices:
        charter = charter.but(choices=choices.checked(charter.choices))
    kind.rules.begin(charter)  # A protocol may have limits of its own.
    return charter


def open_council(id: str, command: cmd.Open) -> CommandResult:
    charter = checked_charter(command.charter)
    opened = ev.Opened(charter=charter)
    council = start(id, opened)
    council.record(opened)
    opener = charter.operators[0].name
    operators.bring(council, command.quotes)
    for file in command.files:
        operators.add_file(council, file, opener, command.file_keys.get(file.name, ""))
    for sentence in command.unreadable:
        operators.say(council, "unreadable", sentence, opener)
    operators.expect(council, command.uploads, opener, key="")
    if command.lock or charter.unattended or not framing.is_needed(council):
        framing.lock(council, None)
    return _settled(council, hearing=True)


def decide(stored: Council, command: cmd.Command, hearing: bool = True) -> CommandResult:
    """`hearing`: whatever operators have said so far has reached the council."""
    if stored.outcome:
        return CommandResult(stored, (), refusal=Over(f"Council {stored.id} is over. Continue it."))
    council = stored.fork()
    try:
        if isinstance(command, cmd.Respond):
            said = turns.respond(council, command)
            return replace(_settled(council, hearing), said=said)
        return _settled(council, hearing, reply=_carry_out(council, command))
    except Refused as refusal:
        if not council.new_events:
            return CommandResult(stored, (), refusal=refusal)
        return _settled(council, hearing, refusal=refusal)


def _carry_out(council: Council, command: cmd.Command) -> str:
    match command:
        case cmd.Post():
            return operators.post(council, command)
        case cmd.CountUnheard():
            return operators.count_unheard(council, command)
        case cmd.Withdraw():
            return operators.withdraw(council, command)
        case cmd.FinishReading():
            return operators.finish_reading(council, command)
        case cmd.FinishLink():
            operators.finish_link(council, command)
        case cmd.Act():
            return controls.act(council, command)
        case cmd.Move():
            return turns.move(council, command)
        case cmd.StartTurns():
            turns.start(council, command.out_of_money)
        case cmd.StartCall():
            turns.start_call(council, command)
        case cmd.BreakCall():
            council.record(ev.CallBroke(turn=command.turn, billed=command.billed, usd=command.usd))
        case cmd.EndTurn():
            turns.end(council, command)
        case cmd.FailTurn():
            council.fail(turns.running(council, command.turn), command.reason)
        case cmd.Recover():
            for turn in list(council.running.values()):
                council.end(turn, "lost")
        case cmd.StopWaiting() if command.awaited and command.awaited == awaited(council):
            council.record(ev.Overdue())
        case cmd.Miss() if command.sentence not in council.missed:
            council.record(ev.Missed(sentence=command.sentence, is_gap=command.is_gap))
        case cmd.FailTool() if command.tool not in council.tool_errors:
            council.record(ev.ToolFailed(tool=command.tool, reason=command.reason))
        case cmd.LosePlace() if not council.lost_place:
            council.record(ev.Paused(cause="place", reason=command.reason))
    return ""


def _settled(
    council: Council, hearing: bool, reply: str = "", refusal: Refused | None = None
) -> CommandResult:
    if not council.outcome and council.objective:
        if council.charter.unattended and council.questions.open:
            council.record(ev.QuestionsPassed())
        protocol.rules_of(council).settle(council)
        closing.if_reached(council, hearing)
    if not council.outcome:
        turns.pause_or_resume(council, is_stuck=not council.running and bool(due(council)))
        for need in needs(council):
            if council.charter.unattended:
                closing.cut_short(council, need.cause or need.sentence)
                break
            if need.key not in council.told:
                council.record(ev.Told(need=need.key))
    events, council.new_events = tuple(council.new_events), []
    return CommandResult(council, events, reply, refusal)


def needs(council: Council) -> list[Need]:
    """What the council wants from its operator, the most pressing first."""
    if council.outcome:
        return []
    found = []
    if paused := council.paused:
        fix = "Add budget" if paused.cause == "budget" else "Resume"
        sentence = f"{paused.reason} {fix} to go on; nothing is lost."
        actions, key = (*controls.for_pause(council), buttons.END), f"pause:{council.paused_at}"
        cause = f"{'' if paused.cause == 'place' else 'It reached a cap. '}{paused.reason}"
        found.append(Need(key, sentence, "Paused", actions=actions, cause=cause))
    for name, (seq, reason) in council.failures.items():
        member = council.members[actor_of(name)]
        if not member.excused and blocks(council, member.label):
            own = [] if council.objective else framing.actions(council)
            actions = (*buttons.for_member(council, member), *own)
            sentence = f"{member} failed: {reason.rstrip('.')}."
            found.append(Need(f"failure:{seq}", sentence, "A seat failed", actions=actions))
    for question in council.questions.open:
        number, seq = question.number, question.entry
        sentence = (
            f"{council.author(council.entries[seq])} asks you question {number}. "
            f"To answer, start a reply with “{number}.”"
        )
        actions = buttons.for_question(council, question)
        found.append(Need(f"question:{seq}", sentence, actions=actions, entry=seq))
    found += (
        protocol.rules_of(council).needs(council) if council.objective else framing.needs(council)
    )
    if found or council.held or council.running or council.reading or due(council):
        return found
    cause = "Nothing more is going to happen by itself."
    key, sentence = f"stalled:{len(council.entries)}", f"{cause} Reply to the seats, or end it."
    return [Need(key, sentence, "Stalled", actions=(buttons.END,), cause=f"It stalled. {cause}")]


def blocks(council: Council, label: str) -> bool:
    """Whether this member's failure leaves the council needing its operator."""
    return council.kind.needs_every_seat or not council.members[label].votes


def awaited(council: Council) -> int:
    is_working = council.objective and not council.outcome and not council.paused
    return protocol.rules_of(council).awaited(council) if is_working else 0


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
