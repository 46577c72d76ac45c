"""One conversation with a provider. It only grows at its end, so that it can be cached."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from pydantic import Field, TypeAdapter

from bot.council.model import calls, state
from bot.council.model.charter import Seat
from bot.council.model.entries import FACILITATOR, THE_OBJECTIVE, Call
from bot.council.model.value import Json
from bot.council.rules.protocol import Briefing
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
from bot.seats.prompt import BYTES_A_TOKEN, PICTURES_A_REQUEST, DoesNotFit, MessageWriter, size
from bot.seats.setup import Setup

MESSAGES = TypeAdapter(list[Annotated[Sent | Reply, Field(discriminator="role")]])
# Shares of the context. The rest is for the answer, and after a rebuild for room to grow.
FULL, FIRST_FILL, SHORT_FILL, REBUILT_FILL = 0.85, 0.75, 0.65, 0.5
INTERRUPTED = "The turn was interrupted here. Whatever took effect is shown below, as posted."


@dataclass(frozen=True)
class PreparedRequest:
    """A request, with what is known about it."""

    request: ModelRequest
    setup: Setup
    written: MessageWriter
    new: list[Sent | Reply]
    before: calls.ConversationState | None  # None: it starts afresh.
    seq: int  # Where the council stood.
    input_tokens: int  # By estimate.


@dataclass
class Conversation:
    context: TurnContext
    turn: state.Turn
    history: list[Sent | Reply] = field(default_factory=list)
    # What the next request owes the model, or will carry for it.
    results: list[ToolResult] = field(default_factory=list)
    pages: list[tuple[str, int]] = field(default_factory=list)
    page_counts: dict[str, int] = field(default_factory=dict)
    remark: str = ""
    paused: bool = False
    trust: float = 1  # In the stated context size. It halves whenever the provider disagrees.
    must_rebuild: bool = False

    @property
    def name(self) -> str:
        return self.turn.conversation

    async def load(self) -> None:
        if since := self.context.council.conversation(self.name).since:
            for stored in await self.context.exchanges(self.name, since):
                self.history += MESSAGES.validate_json(stored)
        if self.history and isinstance(last := self.history[-1], Reply):
            self.results = [ToolResult(call_id=call.id, text=INTERRUPTED) for call in last.calls]

    def exchange(self, messages: Sequence[Sent | Reply]) -> tuple[str, str]:
        return self.name, MESSAGES.dump_json(list(messages)).decode()

    def parting(self) -> tuple[str, str] | None:
        """Every tool call needs its result next, also when the turn ends."""
        return self.exchange([Sent(results=tuple(self.results))]) if self.results else None

    def has_made(self, call: ToolCall) -> bool:
        """Whether the model made this very call in an earlier response."""
        replies = (message for message in self.history if isinstance(message, Reply))
        earlier = (each for reply in replies for each in reply.calls)
        return any((each.name, each.arguments) == (call.name, call.arguments) for each in earlier)

    def shrink(self) -> None:
        self.trust, self.must_rebuild = self.trust / 2, True

    async def draft(self, seat: Seat, extra_body: Json) -> PreparedRequest:
        may_look_up = self.context.council.charter.has_tools and self.name != FACILITATOR
        lookups = await self.context.tools.listed() if may_look_up and not seat.small else []
        if self.context.council.charter.has_folder:
            await self.context.folder.check()
        council = self.context.council
        seat = seat.but(context_tokens=int(seat.context_tokens * self.trust))
        setup = Setup.of(self.context, self.name, seat, self.turn.id, lookups, self.pages)
        brief, today = setup.brief, f"Today is {datetime.now(UTC):%A %Y-%m-%d}."
        window, fixed = seat.context_tokens * BYTES_A_TOKEN, setup.size + size(self.remark + today)
        if has_withdrawn := council.must_rebuild(self.name):
            self.results, self.pages = [], []  # They may hold it too.
        earlier = [(p, await self.context.blob(p.sha256)) for p in _pictures(self.history)]

        def writer(share: float, used: int = 0, pictured: int = 0) -> MessageWriter:
            room = int(window * share) - fixed - used
            pictures = int(PICTURES_A_REQUEST * self.trust) - pictured
            member = replace(council.members[self.turn.actor], seat=seat)
            return MessageWriter(self.context, member, room, setup.can_read, pictures)

        before: calls.ConversationState | None = council.conversation(self.name)
        try:
            is_stale = has_withdrawn or self.must_rebuild or self._is_stale(setup, seat)
            if not before or not self.history or is_stale:
                raise DoesNotFit
            used = self._used(before, fixed, earlier)
            written = writer(FULL, used, sum(len(data) for _, data in earlier))
            if not self.paused:
                await written.news(brief, before)
            sent = Sent(results=tuple(self.results))
        except DoesNotFit:
            written = await self._start(writer, brief)
            before, sent, used = None, Sent(), 0
        if setup.task_in_part:
            written.in_part.append(THE_OBJECTIVE)
        had = [m.text for m in self.history if isinstance(m, Sent)] if before else []
        had += [result.text for result in self.results]
        first, notes = (
            [note for note in each if not any(note in text for text in had)]
            for each in ([today], setup.notes)
        )
        parts = [*first, written.text, *notes, self.remark, setup.status]
        sent = sent.but(text="\n\n".join(filter(None, parts)), pictures=tuple(written.pictures))
        new: list[Sent | Reply] = [] if before and self.paused else [sent]
        messages = [*self.history, *new] if before else new
        shown = {picture.sha256: data for picture, data in earlier if before}
        shown |= {p.sha256: await self.context.blob(p.sha256) for p in _pictures(new)}
        request = ModelRequest(
            seat=seat,
            system=setup.system,
            messages=messages,
            cache_key=f"{council.id}-{self.name}",
            tools=setup.specs,
            legal=setup.legal,
            moves_by_schema=council.members[self.turn.actor].moves_by_schema,
            schema=setup.schema,
            pictures=shown,
            web_search=setup.web_search,
            extra_body=extra_body,
            on_text=partial(self.context.writing, self.name),
        )
        pictured = sum(prompt.picture_cost(p.media_type, shown[p.sha256]) for p in _pictures(new))
        tokens = (fixed + used + size(written.text) + pictured) // BYTES_A_TOKEN
        return PreparedRequest(request, setup, written, new, before, council.seq, tokens)

    def _is_stale(self, setup: Setup, seat: Seat) -> bool:
        """Thinking is tied to the prompt and tools that it followed, and fails under any others."""
        last = self.context.council.conversation(self.name).last
        thought = any(isinstance(message, Reply) and message.native for message in self.history)
        # A small model's tools change with nearly every call, and its prompt is slow to read.
        return bool(last and last.setup != setup.sha256 and (thought or not seat.small))

    async def _start(
        self, writer: Callable[[float], MessageWriter], brief: Briefing
    ) -> MessageWriter:
        """What fits is sent whole. Failing that, a shortened message leaves room to `read`."""
        usual = REBUILT_FILL if self.history else FIRST_FILL
        results = "\n".join(result.text for result in self.results)
        for share, shortened in [(usual, False), (FULL, False), (SHORT_FILL, True), (FULL, True)]:
            with suppress(DoesNotFit):
                written = writer(share)
                await written.start(brief, results, shortened)
                return written
        raise ProviderError(
            "its prompts alone fill its context. Raise its context_tokens, or set small = true",
            "final",
        )

    def _used(
        self, before: calls.ConversationState, fixed: int, shown: list[tuple[Picture, bytes]]
    ) -> int:
        owed = sum(size(result.text) for result in self.results)
        if before.last and before.last.input_tokens:
            tokens = before.last.input_tokens + before.last.output_tokens
            return max(0, tokens * BYTES_A_TOKEN - fixed) + owed
        pictures = sum(prompt.picture_cost(picture.media_type, data) for picture, data in shown)
        return sum(map(size, _texts(self.history))) + pictures + owed

    def proof(
        self, draft: PreparedRequest, response: ModelResponse, provider: Provider, usd: float | None
    ) -> Call:
        tokens, written = response.tokens, draft.written
        cut = tokens is not None and _was_cut(draft, tokens.input, response.layout, provider)
        return Call(
            request_sha256=response.request_sha256,
            response_id=response.id,
            carried=() if cut else tuple(written.carried),
            skipped=tuple(written.skipped),
            in_part=tuple(written.in_part),
            pages=(*(() if written.results_in_part else self.pages), *written.pages),
            page_counts=dict(self.page_counts),
            afresh=draft.before is None,
            cut=cut,
            input_tokens=tokens.input if tokens else None,
            output_tokens=tokens.output if tokens else 0,
            cached_tokens=tokens.cache_read if tokens else 0,
            usd=usd,
            links=response.links,
            setup=draft.setup.sha256,
            layout=response.layout,
        )

    def heard(self, draft: PreparedRequest, response: ModelResponse) -> None:
        self.history = [*draft.request.messages, response.reply]
        self.results, self.pages, self.remark = [], [], ""
        self.page_counts = {}
        self.paused, self.must_rebuild = (
            response.stop == "paused" and not response.reply.calls,
            False,
        )


def _was_cut(draft: PreparedRequest, reported: int, layout: str, provider: Provider) -> bool:
    last = draft.before.last if draft.before else None
    earlier = last.input_tokens if last and last.layout == layout else None
    stalled = provider.may_cut_prompts and earlier is not None and reported <= earlier
    return stalled or too_few_tokens(draft.request, reported)


def too_few_tokens(request: ModelRequest, reported: int) -> bool:
    texts = [request.system, *_texts(request.messages)]
    # Gaps bound the words, are far quicker to count, and nearly always settle it.
    words = sum(text.count(" ") + text.count("\n") + text.count("\t") + 1 for text in texts)
    if reported < words * 0.75:
        words = sum(len(text.split()) for text in texts)
    return reported < words * 0.75


def _pictures(messages: Sequence[Sent | Reply]) -> list[Picture]:
    return [picture for each in messages if isinstance(each, Sent) for picture in each.pictures]


def _texts(messages: Sequence[Sent | Reply]) -> list[str]:
    texts = [message.text for message in messages]
    for message in messages:
        if isinstance(message, Sent):
            texts += [result.text for result in message.results]
        else:
            texts += [call.arguments for call in message.calls]
    return texts
