"""The commands that open or steer a council."""

import asyncio
import getpass
import secrets
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bot import evidence
from bot.cli import deciding, live, records
from bot.cli.running import DONE, WAITING, say
from bot.cli.terminal import Terminal
from bot.config.catalogue import Choice
from bot.config.file import Limits
from bot.council import links, protocols
from bot.council.charter import Person
from bot.council.commands import Act
from bot.council.refusal import Refused
from bot.council.state import Council
from bot.report.decision import REVISIT, STATE_AFTER
from bot.runtime.councils import Councils
from bot.runtime.files import read_upload
from bot.runtime.orders import Order


def order(question: str, seats: str | None = None, **more: Any) -> Order:
    names = None if seats is None else seats.replace(",", " ").split()
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        name = "operator"
    return Order(
        question=question,
        operators=(Person(id="terminal", name=name),),
        seats=None if names is None else tuple(Choice(name=name) for name in names),
        **more,
    )


async def ask(councils: Councils, order: Order, paths: Sequence[str], as_json: bool) -> int:
    council = await convene(councils, order, paths)
    return await run_on(councils, council, as_json, may_prompt=not order.lock)


async def convene(councils: Councils, order: Order, paths: Sequence[str] = ()) -> Council:
    limits = councils.settings.limits
    councils.check_file_count(len(paths))
    files, unreadable, blobs = [], [], []
    for path in paths:
        name, data = await _given(path, limits)
        try:
            held, more, unread = await read_upload(name, data, limits)
        except evidence.PastLimit as refusal:
            raise Refused(f"{path} cannot be used: {refusal}.") from None
        except Refused as refusal:
            unreadable.append(f"{name} could not be read: {refusal}")
        else:
            files += held
            unreadable += unread
            blobs += more
    order = order.but(files=tuple(files), unreadable=tuple(unreadable))
    order = order.but(links_read=tuple(links.LINK + links.address(p) for p in paths if _is_url(p)))
    with _ctrl_c_exits():
        council = await councils.open(order, secrets.token_hex(), blobs)
    if caution := councils.models.caution(member.seat for member in council.seats):
        say(caution)
    return council


@contextmanager
def _ctrl_c_exits() -> Iterator[None]:
    """A model downloads in a thread, and Python would wait for all of it before exiting."""
    before = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, before if before == signal.SIG_IGN else signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _is_url(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


async def _given(path: str, limits: Limits) -> tuple[str, bytes]:
    """The user's own link needs no setting, and may be private. Where it redirects to may not."""
    if not _is_url(path):
        return Path(path).name, await asyncio.to_thread(_bytes_of, Path(path), limits)
    from bot.evidence import web

    try:
        return await web.fetch(path, [web.host_of(path), web.ANY_PUBLIC_HOST], limits)
    except Refused as refusal:
        raise Refused(f"{links.address(path)} cannot be used: {refusal}.") from None


def _bytes_of(path: Path, limits: Limits) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limits.file_bytes + 1)
        evidence.check_size(len(data), limits)
    except OSError as error:
        raise Refused(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
    except Refused as refusal:
        raise Refused(f"{path} cannot be used: {refusal}.") from None
    return data


async def reply(councils: Councils, id: str, text: str, as_json: bool) -> int:
    council = await councils.council(id)
    decision = await councils.submit(council.id, live.post(council, text))
    return await run_on(councils, decision.council, as_json)


async def resume(
    councils: Councils, id: str, acts: list[tuple[str, dict[str, str]]], as_json: bool
) -> int:
    council = await councils.council(id)
    if council.outcome and not acts:
        say(f"Council {council.id} is over. `council continue {council.id}` opens the next round.")
    if council.paused and council.paused.cause != "budget":
        acts = [("resume", {}), *acts]
    for action, values in acts:
        council = (
            await councils.submit(council.id, Act(council.operators[0], action, values))
        ).council
    return await run_on(councils, council, as_json)


async def act(councils: Councils, id: str, name: str, words: list[str], as_json: bool) -> int:
    council = await councils.council(id)
    command = live.act(council, name, words)
    if command.action == "transcript":
        return await records.show(councils, id, as_json)
    if state := STATE_AFTER.get(command.action):
        note, review = command.values.get("note", ""), command.values.get("review", "")
        return await deciding.decide(councils, id, state, note, review, as_json, overrule=False)
    if command.action in (*protocols.follow_ups(), REVISIT.id):
        return await carry_on(councils, id, command.action, command.values, False, as_json)
    decision = await councils.submit(council.id, command)
    if decision.reply:
        say(decision.reply)
    return await run_on(councils, decision.council, as_json, command.action not in ("pause", "end"))


async def carry_on(
    councils: Councils, id: str, button: str, values: dict[str, str], yes: bool, as_json: bool
) -> int:
    opener = (await councils.council(id)).operators[0]
    council = await councils.carry_on(id, opener, values, button, lock=yes)
    return await run_on(councils, council, as_json, may_prompt=not yes)


async def run_on(
    councils: Councils, council: Council, as_json: bool, may_prompt: bool = True
) -> int:
    terminal = Terminal(as_json)
    if (address := council.charter.address).can.be_served:
        say(
            f"Stored. Council {council.id} is in {address.front.title()}, where the server runs it."
        )
    else:
        await live.LiveCouncil(councils, council, terminal).run(may_prompt)
    council = await councils.council(council.id)
    records.conclude(council, await councils.decisions.of(council), terminal, as_json)
    return WAITING if live.is_waiting(council) else DONE
