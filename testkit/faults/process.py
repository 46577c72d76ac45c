"""The `council` command as a process of its own, to be killed, frozen and watched."""

import json
import os
import signal

from testkit import forked
from testkit.servers.slack import until


class Process:
    def __init__(self, arguments, variables, log, cold=False):
        """`cold`: in a new interpreter, and not forked from one that has done the imports."""
        self._log = log
        log.touch()
        self._process = forked.start(arguments, variables, log.parent, log, log, cold)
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
