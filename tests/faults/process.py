"""The `council` command as a process of its own, to be killed, frozen and watched."""

import json
import multiprocessing
import os
import signal
import sys

from tests.servers.slack import until

# Importing these takes seconds, which is too long to pay at each of hundreds of starts.
IMPORTED = [
    "anthropic",
    "openai",
    "genai_prices.data",
    "bot.cli.commands",
    "bot.cli.serving",
    "bot.slack.server",
    "bot.runtime.workers",
    "tests.faults.stage",
]
multiprocessing.set_forkserver_preload(IMPORTED)


def _main(arguments, variables, log):
    from bot.cli import main

    os.chdir(log.parent)
    os.environ.clear()
    os.environ.update(variables)
    with log.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.argv = ["council", *arguments]
    main()


class Process:
    def __init__(self, arguments, variables, log, cold=False):
        """`cold`: in a new interpreter, and not forked from one that has done the imports."""
        self._log = log
        log.touch()
        context = multiprocessing.get_context("spawn" if cold else "forkserver")
        self._process = context.Process(target=_main, args=(arguments, variables, log))
        self._process.start()
        self.pid = self._process.pid

    @property
    def output(self):
        return self._log.read_text()

    @property
    def lines(self):
        return [json.loads(line) for line in self.output.splitlines()]

    @property
    def alive(self):
        return self._process.is_alive()

    async def says(self, words):
        await until(lambda: words in self.output or not self.alive, lambda: self.output, 60)
        assert words in self.output, self.output
        return self

    def send(self, number):
        if self.alive:
            os.kill(self.pid, number)

    async def ended(self):
        """Its exit status."""
        await until(lambda: not self.alive, lambda: f"the end of:\n{self.output}", 60)
        return self._process.exitcode

    async def stop(self, number=signal.SIGKILL):
        self.send(number)
        return await self.ended()
