"""The parser's process: a file comes in, and a line of JSON goes out, then its parts and rows.

One starts for every file, under limits on memory and time. So it loads only the reader that is
named on its command line, and neither it nor any reader may import pydantic or asyncio.
"""

import json
import resource
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module

from bot.council.refusal import Refused
from bot.evidence.bounds import Bounds, PastLimit
from bot.evidence.kinds import DAMAGED


def main(kind: str, bounds: Bounds) -> None:
    _confine(bounds)
    sys.setrecursionlimit(20_000)  # A page that never closes its tags nests thousands deep.
    with redirect_stdout(sys.stderr):  # A library's chatter must not pass for the answer.
        output = answer(kind, sys.stdin.buffer.read(), bounds)
    sys.stdout.buffer.writelines(output)


def answer(kind: str, data: bytes, bounds: Bounds) -> list[bytes]:
    found, parts = _read(kind, data, bounds)
    # A PDF's fonts can yield half a surrogate pair, which nothing downstream could store.
    return [json.dumps(found, ensure_ascii=False).encode(errors="replace"), b"\n", *parts]


def _confine(bounds: Bounds) -> None:
    limits = {
        resource.RLIMIT_AS: bounds.memory_bytes,
        resource.RLIMIT_CPU: bounds.seconds + 1,  # In case the parent is gone, and cannot kill it.
        resource.RLIMIT_CORE: 0,
    }
    for what, limit in limits.items():
        with suppress(ValueError):  # The limit is lower already, or this is macOS and memory.
            resource.setrlimit(what, (limit, limit))


def _read(kind: str, data: bytes, bounds: Bounds) -> tuple[dict[str, object], list[bytes]]:
    reader = import_module(f"bot.evidence.formats.{kind}")
    try:
        read = reader.read(data, bounds)
    except Refused as refusal:
        return {"reason": str(refusal), "past_limit": isinstance(refusal, PastLimit)}, []
    except MemoryError:
        raise
    except Exception:  # Parsers meet broken input with errors of every type.
        return {"reason": DAMAGED, "past_limit": False}, []
    found = vars(read) | {
        "parts": [(part.name, len(part.data), part.problem) for part in read.parts],
        "sheets": [(sheet.name, sheet.hidden, len(sheet.rows)) for sheet in read.sheets],
    }
    rows = (f"{row}\n".encode() for sheet in read.sheets for row in sheet.rows)
    return found, [*(part.data for part in read.parts), *rows]


if __name__ == "__main__":
    main(sys.argv[1], Bounds(**json.loads(sys.argv[2])))
