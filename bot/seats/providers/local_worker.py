"""The process that runs local models: one JSON job a line in, its progress a line at a time out.

It is a process and not a thread because mistralrs holds the GIL while it loads a model, logs to the
terminal, and cannot be interrupted while it reads a prompt.
"""

import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import Any

import mistralrs

from bot.council.model.value import Json
from bot.seats.providers import hub, schemas

_JSON_TOKENS = 4096  # Only a backstop: the schema's bounds end an answer.
# With fewer weights than this, a longer answer only repeats itself, and a quantised model reads
# its prompt several times more slowly. A larger one is quicker quantised, to read and to write.
_TINY = 1_000_000_000
_SAMPLING: Json = {
    "temperature": 0.6,
    "top_k": 20,
    "top_p": 0.9,
    # A penalty on copying a run of tokens, or a proposal is one opening word for word. A run ends
    # at a digit or a quotation mark, so that it never alters a figure, a move or a position.
    "dry_multiplier": 0.8,
    "dry_base": 1.2,  # Any steeper, and it breaks a run in the middle of a name.
    "dry_allowed_length": 5,
    "dry_sequence_breakers": list('"0123456789'),
}


def main() -> None:
    results = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints must stay out of the results.
    jobs: SimpleQueue[Json | None] = SimpleQueue()
    Thread(target=_listen, args=[jobs], daemon=True).start()
    while True:
        if job := jobs.get():
            for progress in _attempt(job):
                if not jobs.empty():  # Any later line, even null, cancels this job.
                    break
                print(json.dumps({"id": job["id"], **progress}), file=results)


def _listen(jobs: SimpleQueue[Json | None]) -> None:
    for line in sys.stdin.buffer:
        jobs.put(json.loads(line))
    os._exit(0)  # The parent has gone, perhaps killed.


def _attempt(job: Json) -> Iterator[Json]:
    try:
        yield from _generate(**job["body"])
    except Exception as error:
        yield {"error": str(error).partition("\n")[0][:2000]}  # A backtrace may follow.


@cache
def _load(model: str) -> tuple[Any, int]:
    """A model's runner, and the most characters that it may put in one string."""
    folder = hub.folder(model) or hub.download(model, hub.listing(model), lambda line: None)
    tiny = (hub.parameters(model) or 0) < _TINY
    # On a CPU, F16 is as fast as F32 in half the memory, and BF16 several times slower.
    dtype = mistralrs.ModelDType.F16 if tiny else mistralrs.ModelDType.F32
    which: Any = mistralrs.Which.Plain(model_id=str(folder), dtype=dtype)
    runner = mistralrs.Runner(which, prefix_cache_n=8, in_situ_quant=None if tiny else "Q8_0")
    return runner, 400 if tiny else 1200


def _generate(model: str, messages: list[dict[str, str]], schema: Json | None) -> Iterator[Json]:
    runner, characters = _load(model)
    yield {"text": ""}
    request = mistralrs.ChatCompletionRequest(
        model="default",
        messages=messages,
        stream=True,
        grammar=None if schema is None else schemas.local_grammar(schema, characters),
        grammar_type=None if schema is None else "json_schema",
        max_tokens=characters // 2 if schema is None else _JSON_TOKENS,
        enable_thinking=False,
        **_SAMPLING,
    )
    for chunk in runner.send_chat_completion_request(request):
        choice = chunk.choices[0]
        yield {"text": choice.delta.content or ""}
        if choice.finish_reason:
            details = chunk.usage.prompt_tokens_details
            tokens = {
                "input": chunk.usage.prompt_tokens,
                "output": chunk.usage.completion_tokens,
                "cache_read": details.cached_tokens if details else 0,
            }
            yield {"finish": choice.finish_reason, "tokens": tokens}
            return
    raise RuntimeError("it stopped without finishing")


if __name__ == "__main__":
    main()
