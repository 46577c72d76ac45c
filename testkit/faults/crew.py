"""Three real workers on Postgres, of which one is killed and one is frozen in mid-turn."""

import signal
import time

from testkit.faults.seats import Hesitant


class Crew:
    """Each worker is started with councils of its own, by keeping the others asleep meanwhile."""

    def __init__(self, stage):
        self.stage, self.seats = stage, Hesitant(stage.models)
        self.workers, self.rooms = [], []

    async def start(self, councils_each):
        for _ in range(3):
            worker = await self.stage.start("worker").says("working")
            for other in self.workers:
                other.send(signal.SIGSTOP)
            rooms = [await self.stage.open(budget="deep") for _ in range(councils_each)]
            await self.seats.caught(2 * councils_each)
            for room in rooms:
                await room.shows("Move to Postgres.")
            for other in self.workers:
                other.send(signal.SIGCONT)
            assert {line.get("council") for line in worker.lines} >= {room.id for room in rooms}
            self.workers.append(worker)
            self.rooms += rooms
        return self

    async def lose(self, *signals):
        """Signal the first workers. The seconds until all their turns run again elsewhere."""
        began = time.monotonic()
        for worker, number in zip(self.workers, signals, strict=False):
            worker.send(number)
        await self.seats.caught(2 * len(signals) * len(self.rooms) // 3, timeout=120)
        return time.monotonic() - began
