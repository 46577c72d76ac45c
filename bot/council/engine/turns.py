"""A turn, from its start to its end: what may be called, and what a response does.

A council's own caps. They pause it, and never hurry an answer.
"""

from typing import NamedTuple

from bot.council.engine import framing, operators
from bot.council.model import commands as cmd
from bot.council.model import events as ev
from bot.council.model import schema
from bot.council.model.calls import MOST_WASTED_TURNS
from bot.council.model.entries import CODE, FACILITATOR, Entry
from bot.council.model.state import Council, Turn, actor_of
from bot.council.refusal import Refused
from bot.council.rules import citations, moves, protocol, sources
from bot.council.rules.protocol import Briefing
from bot.council.text.wording import count, dollars, gist

ANSWER_TRIES = 2
VOIDED = " So the agreement in this response does not stand: take your stance again."


class TurnGivenUp(Refused):
    """A late word from a turn that is no longer running."""


class WriteAgain(Refused):
    """The request may hold something that has been withdrawn."""


class MoveResult(NamedTuple):
    """What a seat is told of one move."""

    text: str
    refused: bool = False


def brief(council: Council, conversation: str) -> Briefing:
    """A protocol names entries, and they are fetched here, as they stand now."""
    if conversation == FACILITATOR:
        named = framing.brief(council)
    else:
        named = protocol.rules_of(council).brief(council, conversation)

    def shown(entry: Entry) -> Entry:
        if named.reword and entry.kind != "withdrawn":
            entry = entry.but(text=named.reword(entry))
        return entry.but(alias=named.aliases[entry.seq]) if entry.seq in named.aliases else entry

    shows = [*named.shows, *(s for s in _inherited(council, conversation) if s not in named.shows)]
    entries = map(council.entries.__getitem__, shows)
    seen = [shown(entry) for entry in entries if entry.author != CODE]
    work = sources.readable_work(council, conversation, seen)
    return Briefing(**vars(named), entries=seen, work=work)


def _inherited(council: Council, conversation: str) -> list[int]:
    """A replacement is shown what those who held its seat had said against a revision."""
    member = council.members[actor_of(conversation)]
    return [
        entry.seq
        for entry in (council.entries.values() if member.since else ())
        if entry.author == member.label
        and entry.kind in ("objection", "reservation")
        and entry.seq < member.since
    ]


def due(council: Council) -> list[str]:
    """The conversations that would start a turn now, budget allowing."""
    # First impressions are formed on the evidence, so the first turns wait for it.
    if council.outcome or (council.reading and not council.spending.usage.turns):
        return []
    wanted = protocol.rules_of(council).due(council) if council.objective else framing.due(council)
    busy = {turn.conversation for turn in council.running.values()}
    return [
        name
        for name in wanted
        if name not in busy
        and name not in council.failures
        and not council.members[actor_of(name)].excused
    ]


def can_start(council: Council) -> bool:
    return not council.paused and not why_spent(council) and bool(due(council))


def start(council: Council, out_of_money: str) -> None:
    if not can_start(council):
        return
    if out_of_money:
        if not council.running:
            council.record(ev.Paused(cause="month", reason=out_of_money))
        return
    # With few turns left, whoever has waited longest goes first.
    for name in sorted(due(council), key=lambda name: council.conversation(name).last_seq):
        if not why_spent(council):
            council.record(ev.TurnStarted(conversation=name, counted=name != FACILITATOR))


def running(council: Council, id: int) -> Turn:
    if id not in council.running:
        raise TurnGivenUp("That turn is over.")
    return council.running[id]


def start_call(council: Council, call: cmd.StartCall) -> None:
    """Every request passes here, retries too. Its input is counted as spent from now on."""
    turn, usd = running(council, call.turn), call.usd or 0
    if call.barred:
        council.fail(turn, call.barred)
        raise TurnGivenUp(call.barred)
    if council.conversation(turn.conversation).is_stuck:
        end(council, cmd.EndTurn(turn.id))
        raise TurnGivenUp("That turn has wasted too many responses.")
    is_stale = not call.afresh and council.must_rebuild(turn.conversation)
    if is_stale or call.written_at < council.withdrawn_at:
        raise WriteAgain
    month = call.month
    if not council.paused and not can_afford(council, usd):
        council.record(ev.CallUnaffordable(usd=usd))
    elif not council.paused and month and (usd > month.left or not month.left):
        needs = f" The next call needs at least {dollars(usd)}." if month.left else ""
        council.record(ev.Paused(cause="month", reason=month.sentence + needs))
    elif not council.paused:
        council.record(ev.CallStarted(turn=turn.id, usd=call.usd))
        return
    council.end(turn, "lost")
    raise TurnGivenUp("The council cannot make a call now.")


def end(council: Council, command: cmd.EndTurn) -> None:
    """End a turn. A seat whose turn comes to nothing for the second time has failed."""
    turn = running(council, command.turn)
    conversation = council.conversation(turn.conversation)
    if conversation.is_stuck and conversation.wasted_turns + 1 >= MOST_WASTED_TURNS:
        reason = f"{MOST_WASTED_TURNS} of its turns came to nothing. {conversation.wasted_because}"
        council.fail(turn, reason)
    elif conversation.is_stuck or not command.unfinished:
        council.end(turn, "done")
    else:
        council.end(turn, "lost" if council.paused else "unfinished")


def respond(council: Council, response: cmd.Respond) -> list[MoveResult]:
    """Its moves in order. The caller tests the close once, after the last."""
    turn = running(council, response.turn)
    wasted_so_far = council.conversation(turn.conversation).wasted_responses
    # Judged before its moves, of which prose is one.
    owed_a_move = response.is_prose and _owes_a_move(council, turn)
    if response.call:
        council.record(ev.CallMade(turn=turn.id, call=response.call))
    sources.record_figures(council, response.figures)
    before, said = council.stance(turn.actor), []

    def void_a_new_agreement() -> bool:
        """What followed it and was refused or lost may have been an objection."""
        now = council.stance(turn.actor)
        if voids := now is not None and now is not before and now.position == "agree":
            council.record(ev.AgreementVoided(label=turn.actor))
        return voids

    for each in response.moves:
        try:
            said.append(MoveResult(move(council, each)))
        except Refused as refusal:
            said.append(
                MoveResult(f"{refusal}{VOIDED if void_a_new_agreement() else ''}", refused=True)
            )
    if response.is_cut and turn.id in council.running and void_a_new_agreement():
        said[-1] = MoveResult(f"The response was cut off after this.{VOIDED}", refused=True)
    if owed_a_move and not council.members[turn.actor].moves_by_schema:
        council.record(ev.SchemaImposed(label=turn.actor))
    if turn.id in council.running and (reason := _why_wasted(response, said)):
        name = turn.conversation
        council.record(
            ev.ResponseWasted(conversation=name, reason=reason, in_a_row=wasted_so_far + 1)
        )
    return said


def _owes_a_move(council: Council, turn: Turn) -> bool:
    """Whether only a move could take the council on, given what the seat had been sent."""
    wanted = brief(council, turn.conversation)
    return wanted.needs_move or wanted.schema is not None


def _why_wasted(response: cmd.Respond, said: list[MoveResult]) -> str:
    """Say why nothing came of a response, or return "". One that says nothing wastes no more."""
    if response.read_or_posted or not all(each.refused for each in said):
        return "It kept making the same calls." if response.is_repeat else ""
    refusals = [response.streamed_refusal, *(each.text for each in said)]
    if refusal := next(filter(None, reversed(refusals)), ""):
        return f"It was last told: {gist(refusal, 200)}"
    return "Its responses were cut off at the output limit." if response.is_cut else ""


def move(council: Council, move: cmd.Move) -> str:
    turn = running(council, move.turn)
    if move.refusal:
        raise Refused(move.refusal)
    if move.work:
        return sources.record_work(council, turn, move.work)
    since, revisions = council.seq, len(council.revisions)
    named = [] if move.name == "answer" else moves.parse(moves.Answering, move).answered
    answered, passed_over = operators.answered_in_passing(council, turn.actor, named)
    try:
        reply = _decide(council, turn, move)
    except Refused:
        citations.record(council, move, since, is_accepted=False)
        raise
    citations.record(council, move, since, is_accepted=True)
    for change in answered:
        council.record(change)
    warning = sources.warning(council) if len(council.revisions) > revisions else ""
    return " ".join(filter(None, [reply, passed_over, warning, move.remark]))


def _decide(council: Council, turn: Turn, move: cmd.Move) -> str:
    if move.name == "answer":
        return _answer(council, turn, move)
    if turn.actor == FACILITATOR:
        raise Refused("Answer in the schema that you were given.")
    return protocol.rules_of(council).decide(council, turn, move)


def _answer(council: Council, turn: Turn, move: cmd.Move) -> str:
    wanted = brief(council, turn.conversation).schema
    if wanted is None:
        raise Refused("There is no tool called answer.")
    try:
        schema.check(move.arguments, wanted)
        if turn.actor == FACILITATOR:
            reply = framing.draft(council, turn, move.arguments)
        else:
            reply = protocol.rules_of(council).decide(council, turn, move)
    except Refused as refusal:
        council.record(ev.AnswerRefused(turn=turn.id))
        if turn.refusals + 1 == ANSWER_TRIES:
            council.fail(turn, f"it gave no valid answer in {ANSWER_TRIES} tries. {refusal}")
        raise
    council.end(turn, "done")
    return reply


def can_afford(council: Council, usd: float) -> bool:
    left = council.spending.budget.usd - council.spending.committed_usd
    return left > 0 and usd <= left


def why_spent(council: Council) -> str:
    """Why no new turn can start, or nothing."""
    used, budget = council.spending.usage, council.spending.budget
    if not can_afford(council, council.spending.next_call_usd):
        spent = f"It has spent {dollars(used.usd)} of its {dollars(budget.usd)}"
        if used.usd >= budget.usd:
            return f"{spent}."
        return (
            f"{spent}, and its next call needs at least {dollars(council.spending.next_call_usd)}."
        )
    if council.objective and council.kind.caps_turns and used.turns >= budget.turns:
        return f"It has used its {count(budget.turns, 'turn')}."
    return ""


def pause_or_resume(council: Council, is_stuck: bool) -> None:
    """`is_stuck`: a turn is due and none is running. One that is may still close the council."""
    spent = why_spent(council)
    if council.paused:
        if council.paused.cause == "budget" and not spent:
            council.record(ev.Resumed())
    elif spent and is_stuck and not council.held:
        council.record(ev.Paused(cause="budget", reason=spent))
