"""One turn: call the model, prove what it was sent, make its moves, and go round again."""

import asyncio
import json
import logging
import random
from contextlib import suppress
from dataclasses import replace

from jinja2 import TemplateError

from bot.council import engine, moves, schema
from bot.council.commands import Command, EndTurn, FailTurn, Move, RecordCall
from bot.council.engine import Over, TurnGivenUp
from bot.council.rules import Brief
from bot.council.state import Turn
from bot.council.value import Json, Refused
from bot.seats import tools
from bot.seats.context import Context
from bot.seats.dialogue import Dialogue, Draft
from bot.seats.exchange import ProviderError, Response, ToolCall, ToolResult
from bot.seats.models import Connection, Models

logger = logging.getLogger(__name__)
CALLS_A_TURN, CALLS_AN_ANSWER = 12, 60
BACK_OFF_SECONDS = (0.5, 2, 5, 15, 30)
LONGEST_RETRY_AFTER = 300
CUT_PROMPT = (
    "its server cut the prompt short, so it did not see everything. "
    "Raise the server's context window, or lower this seat's context_tokens"
)


async def take_turn(context: Context, models: Models, turn: Turn) -> None:
    with suppress(Over, TurnGivenUp):
        await _Turn(context, models, turn).run()


class _Turn:
    def __init__(self, context: Context, models: Models, turn: Turn) -> None:
        self.context, self.models, self.turn = context, models, turn
        self.dialogue = Dialogue(context, turn.conversation)
        self.seat = context.council.members[turn.actor].seat
        self.streamed: dict[str, ToolResult] = {}
        self.ids = {"council": context.council.id, "turn": turn.id, "seat": turn.conversation}

    async def run(self) -> None:
        await self.dialogue.load()
        try:
            ending: Command = EndTurn(self.turn.id, unfinished=not await self._calls())
        except ProviderError as error:
            logger.info("turn failed: %s", error.kind, extra=self.ids)
            ending = FailTurn(self.turn.id, self.models.explain(self.seat, error))
        except TemplateError as error:
            ending = FailTurn(self.turn.id, f"its prompt's template is wrong: {error.message}")
        if self.turn.id in self.context.council.running:
            await self.context.submit(ending, self.dialogue.parting())

    async def _calls(self) -> bool:
        """True if the turn came to its own end."""
        self.seat = await self.models.fetched(self.seat)
        connection = await self.models.connection(self.seat.provider)
        for _ in range(CALLS_A_TURN):
            draft, response = await self._call(connection)
            await self._record(connection, draft, response)
            if await self._respond(draft.setup.brief, response):
                return True
            if self.context.council.paused:
                return False
        # With no turn cap and perhaps no price, nothing else would stop a seat that only reads.
        calls = self.context.council.conversation(self.turn.conversation).calls
        if draft.setup.brief.schema is not None and calls >= CALLS_AN_ANSWER:
            raise ProviderError("it kept reading and never answered", "final")
        return False

    async def _call(self, connection: Connection) -> tuple[Draft, Response]:
        waits = iter(BACK_OFF_SECONDS)
        while True:
            try:
                return await self._attempt(connection)
            except ProviderError as error:
                if error.kind == "too_long" and self.dialogue.trust > 0.2:
                    self.dialogue.shrink()
                    continue
                wait = next(waits, None)
                if error.kind != "passing" or wait is None:
                    raise
                self.context.note(self.turn.conversation, f"trying again, as {error}")
                asked = min(error.retry_after or 0, LONGEST_RETRY_AFTER)
                await asyncio.sleep(max(asked, wait * random.uniform(0.75, 1.25)))

    async def _attempt(self, connection: Connection) -> tuple[Draft, Response]:
        if connection.slots.locked():
            self.context.note(self.turn.conversation, "in line for its provider")
        async with connection.slots:
            self.context.note(self.turn.conversation, "")
            if self.turn.id not in self.context.council.running:
                raise TurnGivenUp
            # Written only now, so that it has all that was said during the wait.
            draft = await self.dialogue.draft(*self.models.as_set_now(self.seat))
            self.streamed = {}

            async def on_call(call: ToolCall) -> None:
                # Any other move rests on delivery, which only the end of the response can prove.
                if call.name == "post" and "post" in draft.setup.brief.moves:
                    self.streamed[call.id] = await self._use(draft.setup.brief, call, streamed=True)

            return draft, await connection.provider.call(draft.request, on_call)

    async def _record(self, connection: Connection, draft: Draft, response: Response) -> None:
        usd = self.models.cost(draft.request.seat, response.tokens)
        call = self.dialogue.proof(draft, response, connection.provider, usd)
        if declined := response.stop == "declined":
            call = call.but(cut=True, carried=())
        exchange = None if call.cut else self.dialogue.exchange([*draft.new, response.reply])
        await self._submit(RecordCall(self.turn.id, call), exchange)
        logger.info("call", extra=self.ids | {"tokens": call.input_tokens, "usd": usd})
        if call.cut:
            raise ProviderError("the model declined to answer" if declined else CUT_PROMPT, "final")
        self.dialogue.heard(draft, response)

    async def _respond(self, brief: Brief, response: Response) -> bool:
        """Make the response's moves. True if that ends the turn."""
        reply, dialogue = response.reply, self.dialogue
        for call in reply.calls:
            dialogue.results.append(self.streamed.get(call.id) or await self._use(brief, call))
        if self.turn.id not in self.context.council.running:
            return True
        if response.stop == "cut":
            dialogue.remark = "Your response was cut off, and its last part is lost. Be briefer."
        if reply.calls:
            refused = any(result.refused for result in dialogue.results)
            ended = any(call.name != "read" and _says_done(call) for call in reply.calls)
            return ended and not refused and response.stop != "cut"
        if response.stop == "paused" or (response.stop == "cut" and brief.schema is None):
            return False
        if brief.schema is None:
            if reply.text.strip():
                await self._move(
                    Move(self.turn.id, "post", {"kind": "finding", "text": reply.text})
                )
            return True
        try:
            answer = _object(schema.unfenced(reply.text))
        except Refused:
            answer = {}
        result, refused = await self._move(Move(self.turn.id, "answer", answer))
        dialogue.remark += f" That answer was refused. {result} Answer again, in full." * refused
        return self.turn.id not in self.context.council.running

    async def _use(self, brief: Brief, call: ToolCall, streamed: bool = False) -> ToolResult:
        blobs: list[bytes] = []
        try:
            move = Move(self.turn.id, call.name, _object(call.arguments), streamed)
            if call.name == "read":
                # The seat may have opened since the call began, and so see more.
                seen = engine.brief(self.context.council, self.turn.conversation)
                text, pages = await tools.read(self.context, seen, move)
                self.dialogue.pages += pages
                return ToolResult(call_id=call.id, text=text)
            if call.name not in brief.moves:
                raise Refused(f"There is no tool called {call.name!r} now.")
            if call.name == "attach":
                arguments = moves.parse(moves.Attach, move)
                file, blobs = self.context.admit_file(arguments.name, arguments.text)
                move = replace(move, file=file)
            elif package := brief.checked(call.name, move.arguments):
                move = replace(move, faults=await self.context.check(package))
        except Refused as refusal:
            text, refused = str(refusal), True
        else:
            text, refused = await self._move(move, blobs)
        return ToolResult(
            call_id=call.id, text=f"Refused. {text}" if refused else text, refused=refused
        )

    async def _move(self, move: Move, blobs: list[bytes] | None = None) -> tuple[str, bool]:
        """What to tell the model, and whether the move was refused."""
        decision = await self._submit(move, blobs=blobs)
        return str(decision.refusal or decision.reply), decision.refusal is not None

    async def _submit(
        self,
        command: Command,
        exchange: tuple[str, str] | None = None,
        blobs: list[bytes] | None = None,
    ) -> engine.Decision:
        decision = await self.context.submit(command, exchange, blobs or ())
        if isinstance(decision.refusal, Over | TurnGivenUp):
            raise decision.refusal
        return decision


def _object(text: str) -> Json:
    try:
        value = json.loads(text or "{}")
        # Half of a surrogate pair is legal in JSON, and cannot be stored.
        value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise Refused("The arguments must be one JSON object.")
    return value


def _says_done(call: ToolCall) -> bool:
    try:
        return moves.parse(moves.Ending, Move(0, call.name, _object(call.arguments))).done
    except Refused:
        return False
