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
    """Run jobs from standard input one at a time, and write their progress to standard output."""
    results = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints must stay out of the results.
    jobs: SimpleQueue[Json | None] = SimpleQueue()
    Thread(target=_read_jobs, args=[jobs], daemon=True).start()
    while True:
        if job := jobs.get():
            for progress in _run_job(job):
                if not jobs.empty():  # Any later line, even null, cancels this job.
                    break
                print(json.dumps({"id": job["id"], **progress}), file=results)


def _read_jobs(jobs: SimpleQueue[Json | None]) -> None:
    """Queue each line of standard input, and end the process when that closes.

    This runs on a thread, so that a cancellation is seen while a job is running.
    """
    for line in sys.stdin.buffer:
        jobs.put(json.loads(line))
    os._exit(0)  # The parent has gone, perhaps killed.


def _run_job(job: Json) -> Iterator[Json]:
    """Yield a job's progress, ending with an `error` if it fails, so that the worker lives on."""
    try:
        yield from _generate(**job["body"])
    except Exception as error:
        yield {"error": str(error).partition("\n")[0][:2000]}  # A backtrace may follow.


@cache
def _load(model: str) -> tuple[Any, int]:
    """Load a model once, and return its runner and the most characters it may put in a string."""
    folder = hub.folder(model) or hub.download(model, hub.listing(model), lambda line: None)
    tiny = (hub.parameters(model) or 0) < _TINY
    # On a CPU, F16 is as fast as F32 in half the memory, and BF16 several times slower.
    dtype = mistralrs.ModelDType.F16 if tiny else mistralrs.ModelDType.F32
    which: Any = mistralrs.Which.Plain(model_id=str(folder), dtype=dtype)
    runner = mistralrs.Runner(which, prefix_cache_n=8, in_situ_quant=None if tiny else "Q8_0")
    return runner, 400 if tiny else 1200


def _generate(model: str, messages: list[dict[str, str]], schema: Json | None) -> Iterator[Json]:
    """Yield a completion's text a piece at a time, and then why it finished and its tokens.

    The first piece is empty. It tells the parent that the model has loaded, and that silence can
    now be timed.
    """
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
