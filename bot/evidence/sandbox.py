"""Runs a seat's Python in Monty, in a process of its own, with no disk, network or clock."""

import ast
import asyncio
from collections.abc import Awaitable, Callable, Mapping

import anyio
import pydantic_monty as monty

from bot.council.refusal import Refused
from bot.evidence.bounds import MB

SECONDS, MEMORY_BYTES, CHARACTERS = 10, 256 * MB, 200_000
READING_SECONDS = 60  # More, for the files that it asks for.
Functions = Mapping[str, Callable[..., Awaitable[object]]]
# Made text in the sandbox, where a list that holds a list a billion times meets the limits.
SHOW_LAST = f"'' if _last is None else str(_last)[:{CHARACTERS + 1}]"

_processes = anyio.Semaphore(16)


async def run(code: str, functions: Functions) -> str:
    """What it prints, and its last expression. The same code and files give the same text."""
    printed = monty.CollectString(max_bytes=4 * CHARACTERS)
    try:
        async with _processes, asyncio.timeout(SECONDS + READING_SECONDS):
            last = await _run(_keeping_last(code), functions, printed)
    except (TimeoutError, monty.MontyCrashedError):
        raise Refused(f"It ran past the limit of {SECONDS} s or of its memory.") from None
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
        raise Refused(_explained(error.display().replace("_last = ", ""), printed.output)) from None
    except monty.MontyError as error:
        raise Refused(f"It could not be run: {error}") from None
    if len(result := f"{printed.output}{last}".strip("\n")) > CHARACTERS:
        raise Refused(f"Its result is over the limit of {CHARACTERS:,} characters. Print less.")
    if not result.strip():
        raise Refused("It gave no result. Print one, or end with an expression.")
    return result


async def _run(code: str, functions: Functions, printed: monty.CollectString) -> str:
    async with (
        monty.AsyncMonty(max_processes=1, request_timeout=SECONDS + 2) as pool,
        pool.checkout(
            limits={
                "max_feed_duration_secs": SECONDS,
                "max_memory": MEMORY_BYTES,
                "max_suspensions": 200,
            },
            os_policy={"datetime": "call_host", "sleep": "zero", "random_start": {"seed": 0}},
        ) as session,
    ):
        await session.feed_run("_last = None")
        step = await session.feed_start(code, print_callback=printed)
        while not isinstance(step, monty.MontyComplete):
            if isinstance(step, monty.AsyncFunctionSnapshot) and step.function_name in functions:
                step = await step.resume(await _call(functions, step))
            else:
                step = await step.resume_auto()
        return str(await session.feed_run(SHOW_LAST, print_callback=printed))


async def _call(functions: Functions, call: monty.AsyncFunctionSnapshot) -> monty.ExternalResult:
    try:
        return {"return_value": await functions[call.function_name](*call.args, **call.kwargs)}
    except (Refused, TypeError) as error:
        return {"exception": ValueError(str(error))}


def _keeping_last(code: str) -> str:
    try:
        last = ast.parse(code).body[-1]
    except (SyntaxError, ValueError, IndexError, RecursionError, MemoryError):
        return f"{code}\nNone"  # Monty says what is wrong with it.
    if not isinstance(last, ast.Expr):
        return code
    lines = code.encode().splitlines(keepends=True)
    line = lines[last.lineno - 1]
    lines[last.lineno - 1] = line[: last.col_offset] + b"_last = " + line[last.col_offset :]
    return b"".join(lines).decode()


def _explained(error: str, printed: str) -> str:
    limits = f"A calculation gets {SECONDS} s and {MEMORY_BYTES // MB} MB."
    before = f"\nBefore that it printed:\n{printed[:1_000]}" if printed else ""
    return f"It failed. {limits}\n{error[-2_000:]}{before}"
