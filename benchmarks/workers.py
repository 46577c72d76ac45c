"""How long the councils of a lost worker wait for another, of three.

TEST_POSTGRES_URL=postgresql://… python -m benchmarks.workers
"""

import asyncio
import os
import signal

from testkit.faults.crew import Crew
from testkit.faults.stage import staged
from testkit.servers import postgres

COUNCILS_EACH = 3


async def main():
    for number in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM):
        with postgres.scratch() as url:
            async with staged(None, url) as stage:
                crew = await Crew(stage).start(COUNCILS_EACH)
                seconds = await crew.lose(number)
        print(
            f"{number.name}: the turns of its {COUNCILS_EACH} councils ran again within "
            f"{seconds:.1f} s, at a load of {os.getloadavg()[0]:.1f}"
        )


if __name__ == "__main__":
    asyncio.run(main())
