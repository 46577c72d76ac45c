"""A model on this machine, which needs no key. Decoding to a schema keeps its calls well formed.

The model runs in a child process, `local_worker`. A job is one line of JSON to it, and each line
back names its job, since those of a cancelled job may still arrive during the next.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

import bot
from bot.council.model.value import Json
from bot.seats.exchange import (
    ModelRequest,
    ModelResponse,
    OnCall,
    ProviderError,
    Reply,
    Tokens,
    ToolCall,
)
from bot.seats.providers import Endpoint, failures, hub, plain_chat, wire


class Local:
    """The provider for local models.

    It starts its worker on first use, and runs one job at a time.
    """

    may_cut_prompts = False

    def __init__(self, endpoint: Endpoint) -> None:
        hub.require_extra()
        self._silence = endpoint.silence_seconds
        self._worker: Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def call(self, request: ModelRequest, on_call: OnCall) -> ModelResponse:
        """Run one request on the local model, once no other is running, and return its response.

        The model has no tool calls of its own. Where tools are offered it writes one move as JSON,
        which is made into a tool call unless it was cut off.
        """
        id = f"local_{token_hex(8)}"
        body = plain_chat.body(request)
        async with self._one_at_a_time:
            text, end = await self._generate(id, body, request.on_text)
        is_complete = end["finish"] == "stop"
        reply = Reply(text=text)
        if request.tools and request.schema is None:
            reply = Reply(calls=(_move_as_call(id, text),) if is_complete else ())
        for call in reply.calls:
            await on_call(call)
        return ModelResponse(
            id=id,
            reply=reply,
            request_sha256=sha256(wire.encode(body)).hexdigest(),
            tokens=Tokens(**end["tokens"]),
            stop="end" if is_complete else "cut",
        )

    async def check(self, model: str) -> None:
        """Raise `ProviderError` unless the model is on disk or on the hub."""
        await asyncio.to_thread(lambda: hub.folder(model) or hub.listing(model))

    async def close(self) -> None:
        """Kill the worker, which frees the model's memory. The next call starts another."""
        worker = self._worker
        self._worker = None
        if worker:
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.communicate(b"")

    async def _generate(
        self, id: str, body: Json, on_text: Callable[[str], None]
    ) -> tuple[str, Json]:
        """Run one job in the worker, and return its text and the line that finished it.

        Cancelling this cancels the job and keeps the loaded model. A worker that falls silent is
        killed.
        """
        worker = self._worker = self._worker or await _start_worker()
        assert worker.stdin and worker.stdout
        worker.stdin.write(wire.encode({"id": id, "body": body}) + b"\n")
        text = ""
        try:
            # No limit until the first line: before it, the model is downloaded and loaded.
            async with asyncio.timeout(None) as silence:
                async for line in worker.stdout:
                    progress = json.loads(line)
                    if progress["id"] != id:  # The tail of a cancelled call.
                        continue
                    if "error" in progress:
                        raise _explain(progress["error"], body["model"])
                    if "finish" in progress:
                        return text, progress
                    text += progress["text"]
                    on_text(text)
                    silence.reschedule(asyncio.get_running_loop().time() + self._silence)
        except asyncio.CancelledError:
            worker.stdin.write(b"null\n")  # Any new line cancels the job in hand.
            raise
        except TimeoutError:
            await self.close()
            raise failures.silence(self._silence) from None
        await self.close()
        raise ProviderError(
            "the local model's process died, perhaps for lack of memory", "retryable"
        )


async def _start_worker() -> Process:
    """Start the process that runs the models, with pipes for its jobs and its progress."""
    # This very package, and not some other `bot` in the working directory.
    paths = [str(Path(bot.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "bot.seats.providers.local_worker"),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
        start_new_session=True,  # Ctrl-C is for the parent to handle.
    )


def _move_as_call(id: str, text: str) -> ToolCall:
    """Return the tool call that the model wrote as JSON, or fail if that is not whole."""
    move = wire.as_object(text)
    if move is None:
        raise ProviderError("the local model broke off its answer", "retryable")
    arguments = json.dumps(move["arguments"], ensure_ascii=False)
    return ToolCall(id=id, name=move["tool"], arguments=arguments)


def _explain(error: str, model: str) -> ProviderError:
    """Return the worker's error as a `ProviderError`.

    A prompt that is too long gets its own kind, so that the turn shrinks it and tries again.
    """
    if "sequence length is greater than" in error:
        return ProviderError(f"the conversation is too long for {model}", "too_long")
    return ProviderError(f"the local model failed: {failures.one_line(error)}", "final")
