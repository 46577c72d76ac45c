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
from bot.seats.prompt import BYTES_PER_TOKEN, PICTURE_BYTES_PER_REQUEST, MessageWriter, size
from bot.seats.setup import Setup

MESSAGES = TypeAdapter(list[Annotated[Sent | Reply, Field(discriminator="role")]])
# The shares of the context that a request may fill. The rest is for the answer, and for growth.
MAX_FILL = 0.85
FIRST_FILL = 0.75
SHORTENED_FILL = 0.65
REBUILT_FILL = 0.5
INTERRUPTED = "The turn was interrupted here. Whatever took effect is shown below, as posted."


@dataclass(frozen=True)
class PreparedRequest:
    """A request that is ready to send, with what is needed afterwards to prove what it carried."""

    request: ModelRequest
    setup: Setup
    writer: MessageWriter  # It knows which entries and pages went into the new message.
    new_messages: list[Sent | Reply]
    continues: calls.ConversationState | None  # The state of the conversation that it adds to.
    written_at: int  # The council's seq when the request was written.
    input_tokens: int  # By estimate.

    @property
    def starts_afresh(self) -> bool:
        """Whether the request begins or rebuilds its conversation, and so has no history."""
        return self.continues is None


@dataclass(frozen=True)
class _RequestParts:
    """The writer of a request's new message, and the history, if any, that the message follows."""

    writer: MessageWriter
    history: Sequence[Sent | Reply] = ()
    continues: calls.ConversationState | None = None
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
    usable_share: float = 1  # How much of the seat's stated context size is believed.
    was_too_long: bool = False  # The provider said so of the last request.

    @property
    def name(self) -> str:
        return self.turn.conversation

    async def load(self) -> None:
        """Read the conversation's stored messages, so that the turn can go on from them.

        If an earlier turn was cut off after tool calls, each call is given a stand-in result, since
        providers demand one.
        """
        if since := self.context.council.conversation(self.name).since:
            for stored in await self.context.exchanges(self.name, since):
                self.history += MESSAGES.validate_json(stored)
        if self.history and isinstance(last := self.history[-1], Reply):
            self.results = [ToolResult(call_id=call.id, text=INTERRUPTED) for call in last.calls]

    def exchange(self, messages: Sequence[Sent | Reply]) -> tuple[str, str]:
        """Return the conversation's name and these messages as JSON, to store with a command."""
        return self.name, MESSAGES.dump_json(list(messages)).decode()

    def closing_exchange(self) -> tuple[str, str] | None:
        """Return the tool results that are still unsent as the turn ends, ready to store, or None.

        Providers demand a result for every tool call, so the next turn's request must have them.
        """
        return self.exchange([Sent(results=tuple(self.results))]) if self.results else None

    def has_made(self, call: ToolCall) -> bool:
        """Whether the model has made a tool call with this name and these arguments before."""
        replies = (message for message in self.history if isinstance(message, Reply))
        earlier = (each for reply in replies for each in reply.calls)
        return any((each.name, each.arguments) == (call.name, call.arguments) for each in earlier)

    def shrink(self) -> None:
        """Halve the context's assumed size, since the provider found a request too long.

        The next request is then rebuilt to fit.
        """
        self.usable_share = self.usable_share / 2
        self.was_too_long = True

    async def prepare(self, seat: Seat, extra_body: Json) -> PreparedRequest:
        """Write the next request: the history and one new message, or else a new beginning.

        The conversation begins again if it holds withdrawn words, if it no longer fits, or if its
        prompt or tools have changed. When the provider has paused a response, the history is sent
        back with no new message. `extra_body` is what the seat's settings add to the request.
        """
        seat = seat.but(context_tokens=int(seat.context_tokens * self.usable_share))
        setup = await self._setup(seat)
        council = self.context.council
        today = f"Today is {datetime.now(UTC):%A %Y-%m-%d}."
        fixed_bytes = setup.size + size(self.remark + today)
        holds_withdrawn = council.may_hold_withdrawn(self.name)
        if holds_withdrawn:  # Pending tool results may quote the withdrawn text too.
            self.results = []
            self.pages = []
        member = replace(council.members[self.turn.actor], seat=seat)

        def new_writer(share: float, used: int = 0, pictures_used: int = 0) -> MessageWriter:
            """Return a writer that may fill this share of the context, less the bytes used."""
            free_bytes = int(seat.context_tokens * BYTES_PER_TOKEN * share) - fixed_bytes - used
            picture_bytes = int(PICTURE_BYTES_PER_REQUEST * self.usable_share) - pictures_used
            return MessageWriter(self.context, member, free_bytes, setup.can_read, picture_bytes)

        base = None
        must_rebuild = holds_withdrawn or self.was_too_long or self._is_stale(setup, seat)
        if self.history and not must_rebuild:
            so_far = council.conversation(self.name)
            base = await self._continue(new_writer, setup.brief, so_far, fixed_bytes)
        if base is None:
            base = _RequestParts(await self._begin(new_writer, setup.brief))
        writer = base.writer
        if setup.status_is_shortened:  # A status has no entry's number, so it borrows this one.
            writer.in_part.append(THE_OBJECTIVE)
        new: list[Sent | Reply] = []
        if not (base.history and self.provider_paused):
            new.append(self._message(base.history, writer, setup, today))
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
        total_bytes = fixed_bytes + base.bytes_used + size(writer.text) + sum(costs)
        return PreparedRequest(
            request=request,
            setup=setup,
            writer=writer,
            new_messages=new,
            continues=base.continues,
            written_at=council.seq,
            input_tokens=total_bytes // BYTES_PER_TOKEN,
        )

    async def _continue(
        self,
        new_writer: Callable[[float, int, int], MessageWriter],
        brief: FilledBrief,
        continues: calls.ConversationState,
        fixed_bytes: int,
    ) -> _RequestParts | None:
        """Write the entries that are new since the last call, to follow the history.

        Returns None if they do not fit, and the conversation must then be rebuilt. `new_writer`
        takes the share of the context to fill, and the bytes of text and of pictures in use.
        `fixed_bytes` is the size of the prompts and tools.
        """
        earlier = [(p, await self.context.blob(p.sha256)) for p in _pictures(self.history)]
        used = self._bytes_used(continues, fixed_bytes, earlier)
        writer = new_writer(MAX_FILL, used, sum(len(data) for _, data in earlier))
        if not self.provider_paused and not await writer.add_news(brief, continues):
            return None
        pictures = {picture.sha256: data for picture, data in earlier}
        return _RequestParts(writer, self.history, continues, used, pictures)

    async def _setup(self, seat: Seat) -> Setup:
        """Return the prompts and tools for the seat's next call.

        The scope's MCP tools are listed for it, unless it is the facilitator or a small model. The
        folder is tried first, so that the seat can be told if it is unreadable.
        """
        charter = self.context.council.charter
        may_look_up = charter.has_tools and self.name != FACILITATOR and not seat.small
        lookups = await self.context.tools.listed() if may_look_up else []
        if charter.has_folder:
            await self.context.folder.check()
        return Setup.of(
            self.context, self.name, seat, turn=self.turn.id, lookups=lookups, just_read=self.pages
        )

    def _message(
        self, history: Sequence[Sent | Reply], writer: MessageWriter, setup: Setup, today: str
    ) -> Sent:
        """Put together our next message: tool results, new entries, notes, a remark and the status.

        The date and each note are left out if the conversation has had them. With no `history` the
        tool results are left out too, since the calls that they answer are not in the request.
        """
        already_sent = [message.text for message in history if isinstance(message, Sent)]
        already_sent += [result.text for result in self.results]

        def unsent(*notes: str) -> list[str]:
            return [note for note in notes if not any(note in text for text in already_sent)]

        parts = [*unsent(today), writer.text, *unsent(*setup.notes), self.remark, setup.status]
        text = "\n\n".join(filter(None, parts))
        results = tuple(self.results) if history else ()
        return Sent(results=results, text=text, pictures=tuple(writer.pictures))

    def _is_stale(self, setup: Setup, seat: Seat) -> bool:
        """Whether the conversation must be rebuilt because its prompt or its tools have changed.

        A model's stored thinking is tied to the prompt that it followed, and fails under any other.
        A small model with no stored thinking is exempt: its tools change with nearly every call,
        and it is slow to read a new beginning.
        """
        last = self.context.council.conversation(self.name).last
        has_thinking = any(
            isinstance(message, Reply) and message.native for message in self.history
        )
        return bool(last and last.setup != setup.sha256 and (has_thinking or not seat.small))

    async def _begin(
        self, new_writer: Callable[[float], MessageWriter], brief: FilledBrief
    ) -> MessageWriter:
        """Write a first or rebuilt message, trying ever tighter ways to fit it into the context.

        `new_writer` takes the share of the context to fill. The essential entries are first tried
        whole, and then shortened, in which case the seat can `read` the rest. Each way is tried
        with space left to grow, and then without.
        """
        usual = REBUILT_FILL if self.history else FIRST_FILL
        results = "\n".join(result.text for result in self.results)
        for share, shortened in [
            (usual, False),
            (MAX_FILL, False),
            (SHORTENED_FILL, True),
            (MAX_FILL, True),
        ]:
            writer = new_writer(share)
            if await writer.add_beginning(brief, results, shortened):
                return writer
        raise ProviderError(
            "its prompts alone fill its context. Raise its context_tokens, or set small = true",
            "final",
        )

    def _bytes_used(
        self, past: calls.ConversationState, fixed_bytes: int, earlier: list[tuple[Picture, bytes]]
    ) -> int:
        """Estimate the bytes of context that the history and the unsent tool results fill.

        The provider's token count for the last call is used if it gave one, less `fixed_bytes` for
        the prompts and tools. Otherwise the texts are measured, with the pictures that were sent
        `earlier`.
        """
        owed = sum(size(result.text) for result in self.results)
        if past.last and past.last.input_tokens:
            tokens = past.last.input_tokens + past.last.output_tokens
            return max(0, tokens * BYTES_PER_TOKEN - fixed_bytes) + owed
        pictures = sum(prompt.picture_cost(picture.media_type, data) for picture, data in earlier)
        return sum(map(size, _texts(self.history))) + pictures + owed

    def proof(
        self,
        prepared: PreparedRequest,
        response: ModelResponse,
        provider: Provider,
        usd: float | None,
    ) -> Call:
        """Return the record of a call, for the log: what its request delivered, and what it cost.

        If the token count shows that the server cut the prompt, no entry counts as carried.
        """
        tokens = response.tokens
        writer = prepared.writer
        cut = tokens is not None and _was_cut(prepared, tokens.input, response.layout, provider)
        pages_in_results = [] if writer.results_in_part else self.pages
        return Call(
            request_sha256=response.request_sha256,
            response_id=response.id,
            carried=() if cut else tuple(writer.carried),
            skipped=tuple(writer.skipped),
            in_part=tuple(writer.in_part),
            pages=(*pages_in_results, *writer.pages),
            page_counts=dict(self.page_counts),
            afresh=prepared.starts_afresh,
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
    """Whether the server silently dropped part of the prompt, judging by the tokens it `reported`.

    Too few for the words that were sent show that. On a server that is known to cut, so does a
    count that has not grown since the last call, provided that both requests had the same `layout`
    and so can be compared.
    """
    last = prepared.continues.last if prepared.continues else None
    earlier = last.input_tokens if last and last.layout == layout else None
    did_not_grow = provider.may_cut_prompts and earlier is not None and reported <= earlier
    return did_not_grow or too_few_tokens(prepared.request, reported)


def too_few_tokens(request: ModelRequest, reported: int) -> bool:
    """Whether a server reported fewer input tokens than three quarters of the words it was sent.

    A word is at least one token, so such a count means that the prompt was cut. The words are first
    overestimated by counting whitespace, which is quick, and are counted exactly only if that
    estimate fails the test.
    """
    texts = [request.system, *_texts(request.messages)]
    words = sum(text.count(" ") + text.count("\n") + text.count("\t") + 1 for text in texts)
    if reported < words * 0.75:
        words = sum(len(text.split()) for text in texts)
    return reported < words * 0.75


def _pictures(messages: Sequence[Sent | Reply]) -> list[Picture]:
    """Return every picture that we sent in these messages, in order."""
    return [picture for each in messages if isinstance(each, Sent) for picture in each.pictures]


def _texts(messages: Sequence[Sent | Reply]) -> list[str]:
    """Return every piece of text in these messages, with tool calls and results, for measuring."""
    texts = [message.text for message in messages]
    for message in messages:
        if isinstance(message, Sent):
            texts += [result.text for result in message.results]
        else:
            texts += [call.arguments for call in message.calls]
    return texts
