"""Seats that can be caught in mid-turn."""

import asyncio

from testkit import scripts
from testkit.servers.models import Wait
from testkit.servers.slack import until


class Hesitant:
    """They open and propose at once, and take no stance until they are let go."""

    def __init__(self, models):
        self.go, self.waiting = asyncio.Event(), []
        models.script = self

    def __call__(self, seen):
        if not scripts.is_facilitator(seen) and scripts.revision(seen):
            self.waiting.append(seen)
            return [Wait(self.go, drip=0.2), *scripts.agreeable(seen)]
        return scripts.agreeable(seen)

    async def caught(self, turns=2, timeout=20):
        """Until this many more stances have been asked for."""
        await until(lambda: len(self.waiting) >= turns, "turns in flight", timeout)
        del self.waiting[:turns]
