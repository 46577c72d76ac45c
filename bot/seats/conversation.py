"""One seat's conversation with its provider, and the proof of what each request carried.

A conversation only grows at its end, so that the provider can cache it. It is rebuilt from the log
when it would no longer fit the model's context, when it holds something that has been withdrawn, or
when its prompt or tools have changed. The code that writes a message records which entries and
pages went into it, and only those count as delivered.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from pydantic import Field, TypeAdapter

from bot.council.model import calls, state
from bot.council.model.charter import Seat
from bot.council.model.entries import FACILITATOR, THE_OBJECTIVE, Call
from bot.council.model.value import Json
from bot.council.rules.protocol import FilledBrief
from bot.seats import prompt
from bot.seats.context import TurnContext
from bot.seats.exchange import (
    ModelRequest,
    ModelResponse,
    Picture,
    Provider,
    ProviderError,
    Reply,
    Sent,
    ToolCall,
    ToolResult,
)
from bot.seats.prompt import BYTES_A_TOKEN, PICTURES_A_REQUEST, MessageWriter, size
from bot.seats.setup import Setup

MESSAGES = TypeAdapter(list[Annotated[Sent | Reply, Field(discriminator="role")]])
# Shares of the context. The rest is for the answer, and after a rebuild for room to grow.
FULL = 0.85
FIRST_FILL = 0.75
SHORT_FILL = 0.65
REBUILT_FILL = 0.5
INTERRUPTED = "The turn was interrupted here. Whatever took effect is shown below, as posted."


@dataclass(frozen=True)
class PreparedRequest:
    """A request that is ready to send, with what is needed afterwards to prove what it carried."""

    request: ModelRequest
    setup: Setup
    written: MessageWriter
    new: list[Sent | Reply]
    before: calls.ConversationState | None  # None: it starts afresh.
    seq: int  # Where the council stood.
    input_tokens: int  # By estimate.


@dataclass(frozen=True)
class _Base:
    """A request's new words, and the earlier messages that they follow. A beginning has none."""

    written: MessageWriter
    history: Sequence[Sent | Reply] = ()
    before: calls.ConversationState | None = None
    bytes_used: int = 0
    pictures: dict[str, bytes] = field(default_factory=dict)  # Those in the history, by hash.


@dataclass
class Conversation:
    """The messages between one seat and its model, for the length of a turn."""

    context: TurnContext
    turn: state.Turn
    history: list[Sent | Reply] = field(default_factory=list)
    # What the next request owes the model, or will carry for it.
    results: list[ToolResult] = field(default_factory=list)
    pages: list[tuple[str, int]] = field(default_factory=list)
    page_counts: dict[str, int] = field(default_factory=dict)
    remark: str = ""
    provider_paused: bool = False  # It broke off a long response, and wants it sent back as is.
    trust: float = 1  # In the stated context size. It halves whenever the provider disagrees.
    was_too_long: bool = False  # The provider said so of the last request.

    @property
    def name(self) -> str:
        return self.turn.conversation

    async def load(self) -> None:
        """Read the stored messages. If a turn was cut off after tool calls, supply a result for
        each.
        """
        if since := self.context.council.conversation(self.name).since:
            for stored in await self.context.exchanges(self.name, since):
                self.history += MESSAGES.validate_json(stored)
        if self.history and isinstance(last := self.history[-1], Reply):
            self.results = [ToolResult(call_id=call.id, text=INTERRUPTED) for call in last.calls]

    def exchange(self, messages: Sequence[Sent | Reply]) -> tuple[str, str]:
        """Return new messages in the form in which they are stored with a command."""
        return self.name, MESSAGES.dump_json(list(messages)).decode()

    def closing_exchange(self) -> tuple[str, str] | None:
        """Return the tool results still owed as a turn ends, since providers demand one for each
        call.
        """
        return self.exchange([Sent(results=tuple(self.results))]) if self.results else None

    def has_made(self, call: ToolCall) -> bool:
        """Whether the model made this very call in an earlier response."""
        replies = (message for message in self.history if isinstance(message, Reply))
        earlier = (each for reply in replies for each in reply.calls)
        return any((each.name, each.arguments) == (call.name, call.arguments) for each in earlier)

    def shrink(self) -> None:
        """Halve what is believed of the context's size, after the provider found a request too
        long.
        """
        self.trust = self.trust / 2
        self.was_too_long = True

    async def prepare(self, seat: Seat, extra_body: Json) -> PreparedRequest:
        """Write the next request: the history and one new message, or else a new beginning."""
        seat = seat.but(context_tokens=int(seat.context_tokens * self.trust))
        setup = await self._setup(seat)
        council = self.context.council
        today = f"Today is {datetime.now(UTC):%A %Y-%m-%d}."
        fixed = setup.size + size(self.remark + today)
        holds_withdrawn = council.may_hold_withdrawn(self.name)
        if holds_withdrawn:  # Pending tool results may quote the withdrawn text too.
            self.results = []
            self.pages = []
        member = replace(council.members[self.turn.actor], seat=seat)

        def writer(share: float, bytes_used: int = 0, picture_bytes_used: int = 0) -> MessageWriter:
            """Return a writer that may fill this share of the context, less what is used."""
            room = int(seat.context_tokens * BYTES_A_TOKEN * share) - fixed - bytes_used
            picture_room = int(PICTURES_A_REQUEST * self.trust) - picture_bytes_used
            return MessageWriter(self.context, member, room, setup.can_read, picture_room)

        base = None
        if self.history and not (
            holds_withdrawn or self.was_too_long or self._is_stale(setup, seat)
        ):
            base = await self._continue(writer, setup.brief, council.conversation(self.name), fixed)
        if base is None:
            base = _Base(await self._begin(writer, setup.brief))
        written = base.written
        if setup.task_in_part:
            written.in_part.append(THE_OBJECTIVE)
        new: list[Sent | Reply] = []
        if not (base.history and self.provider_paused):
            new.append(self._message(base.history, written, setup, today))
        pictures = {p.sha256: await self.context.blob(p.sha256) for p in _pictures(new)}
        request = ModelRequest(
            seat=seat,
            system=setup.system,
            messages=[*base.history, *new],
            cache_key=f"{council.id}-{self.name}",
            tools=setup.specs,
            legal=setup.legal,
            moves_by_schema=member.moves_by_schema,
            schema=setup.schema,
            pictures=base.pictures | pictures,
            web_search=setup.web_search,
            extra_body=extra_body,
            on_text=partial(self.context.writing, self.name),
        )
        costs = (prompt.picture_cost(p.media_type, pictures[p.sha256]) for p in _pictures(new))
        tokens = (fixed + base.bytes_used + size(written.text) + sum(costs)) // BYTES_A_TOKEN
        return PreparedRequest(request, setup, written, new, base.before, council.seq, tokens)

    async def _continue(
        self,
        writer: Callable[[float, int, int], MessageWriter],
        brief: FilledBrief,
        before: calls.ConversationState,
        fixed: int,
    ) -> _Base | None:
        """Write what is new since the last call, or return None if it no longer fits."""
        earlier = [(p, await self.context.blob(p.sha256)) for p in _pictures(self.history)]
        used = self._bytes_used(before, fixed, earlier)
        written = writer(FULL, used, sum(len(data) for _, data in earlier))
        if not self.provider_paused and not await written.add_news(brief, before):
            return None
        pictures = {picture.sha256: data for picture, data in earlier}
        return _Base(written, self.history, before, used, pictures)

    async def _setup(self, seat: Seat) -> Setup:
        """Work out the call's prompts and tools, once the scope's tools and folder are checked."""
        charter = self.context.council.charter
        may_look_up = charter.has_tools and self.name != FACILITATOR and not seat.small
        lookups = await self.context.tools.listed() if may_look_up else []
        if charter.has_folder:
            await self.context.folder.check()
        return Setup.of(self.context, self.name, seat, self.turn.id, lookups, self.pages)

    def _message(
        self, history: Sequence[Sent | Reply], written: MessageWriter, setup: Setup, today: str
    ) -> Sent:
        """Put together our next message. The date and each note are sent to a conversation once."""
        already_sent = [message.text for message in history if isinstance(message, Sent)]
        already_sent += [result.text for result in self.results]

        def unsent(*notes: str) -> list[str]:
            return [note for note in notes if not any(note in text for text in already_sent)]

        parts = [*unsent(today), written.text, *unsent(*setup.notes), self.remark, setup.status]
        text = "\n\n".join(filter(None, parts))
        results = tuple(self.results) if history else ()
        return Sent(results=results, text=text, pictures=tuple(written.pictures))

    def _is_stale(self, setup: Setup, seat: Seat) -> bool:
        """Whether the prompt or the tools have changed, so that the conversation must begin again.

        A model's stored thinking is tied to the prompt that it followed, and fails under any other.
        """
        last = self.context.council.conversation(self.name).last
        thought = any(isinstance(message, Reply) and message.native for message in self.history)
        # A small model's tools change with nearly every call, and its prompt is slow to read.
        return bool(last and last.setup != setup.sha256 and (thought or not seat.small))

    async def _begin(
        self, writer: Callable[[float], MessageWriter], brief: FilledBrief
    ) -> MessageWriter:
        """Write a first or rebuilt message, trying ever tighter ways to fit it into the context.

        What fits is sent whole. Failing that, a shortened message leaves the seat room to `read`
        the rest.
        """
        usual = REBUILT_FILL if self.history else FIRST_FILL
        results = "\n".join(result.text for result in self.results)
        for share, shortened in [(usual, False), (FULL, False), (SHORT_FILL, True), (FULL, True)]:
            written = writer(share)
            if await written.add_beginning(brief, results, shortened):
                return written
        raise ProviderError(
            "its prompts alone fill its context. Raise its context_tokens, or set small = true",
            "final",
        )

    def _bytes_used(
        self, before: calls.ConversationState, fixed: int, shown: list[tuple[Picture, bytes]]
    ) -> int:
        """Estimate how much of the context the history fills, by the provider's last count if it
        gave one.
        """
        owed = sum(size(result.text) for result in self.results)
        if before.last and before.last.input_tokens:
            tokens = before.last.input_tokens + before.last.output_tokens
            return max(0, tokens * BYTES_A_TOKEN - fixed) + owed
        pictures = sum(prompt.picture_cost(picture.media_type, data) for picture, data in shown)
        return sum(map(size, _texts(self.history))) + pictures + owed

    def proof(
        self,
        prepared: PreparedRequest,
        response: ModelResponse,
        provider: Provider,
        usd: float | None,
    ) -> Call:
        """Return the record of a call: what its request carried, unless the server cut it, and its
        cost.
        """
        tokens = response.tokens
        written = prepared.written
        cut = tokens is not None and _was_cut(prepared, tokens.input, response.layout, provider)
        return Call(
            request_sha256=response.request_sha256,
            response_id=response.id,
            carried=() if cut else tuple(written.carried),
            skipped=tuple(written.skipped),
            in_part=tuple(written.in_part),
            pages=(*(() if written.results_in_part else self.pages), *written.pages),
            page_counts=dict(self.page_counts),
            afresh=prepared.before is None,
            cut=cut,
            input_tokens=tokens.input if tokens else None,
            output_tokens=tokens.output if tokens else 0,
            cached_tokens=tokens.cache_read if tokens else 0,
            usd=usd,
            links=response.links,
            setup=prepared.setup.sha256,
            layout=response.layout,
        )

    def add_response(self, prepared: PreparedRequest, response: ModelResponse) -> None:
        """Add a response to the history, and clear what its request has now delivered."""
        self.history = [*prepared.request.messages, response.reply]
        self.results = []
        self.pages = []
        self.remark = ""
        self.page_counts = {}
        self.provider_paused = response.stop == "paused" and not response.reply.calls
        self.was_too_long = False


def _was_cut(prepared: PreparedRequest, reported: int, layout: str, provider: Provider) -> bool:
    """Whether the server silently dropped part of the prompt, judging by the tokens that it
    reported.

    Too few for the words that were sent show it. So does a count that did not grow since the last
    call, on a server that is known to cut.
    """
    last = prepared.before.last if prepared.before else None
    earlier = last.input_tokens if last and last.layout == layout else None
    stalled = provider.may_cut_prompts and earlier is not None and reported <= earlier
    return stalled or too_few_tokens(prepared.request, reported)


def too_few_tokens(request: ModelRequest, reported: int) -> bool:
    """Whether a server reported fewer input tokens than three quarters of the words that it was
    sent.
    """
    texts = [request.system, *_texts(request.messages)]
    # Gaps bound the words, are far quicker to count, and nearly always settle it.
    words = sum(text.count(" ") + text.count("\n") + text.count("\t") + 1 for text in texts)
    if reported < words * 0.75:
        words = sum(len(text.split()) for text in texts)
    return reported < words * 0.75


def _pictures(messages: Sequence[Sent | Reply]) -> list[Picture]:
    return [picture for each in messages if isinstance(each, Sent) for picture in each.pictures]


def _texts(messages: Sequence[Sent | Reply]) -> list[str]:
    """Return every piece of text in these messages, tool calls and results too, for
    measuring them.
    """
    texts = [message.text for message in messages]
    for message in messages:
        if isinstance(message, Sent):
            texts += [result.text for result in message.results]
        else:
            texts += [call.arguments for call in message.calls]
    return texts
