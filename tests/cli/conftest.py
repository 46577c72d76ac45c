import asyncio
import json
import os
import sys
from dataclasses import dataclass

import pytest

from tests import scripts


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def one_line(self):
        """The error, which must be all that was printed."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


@pytest.fixture
def council(variables, models, tmp_path):
    """Runs the real command, in an empty folder and with no terminal."""
    models.script = scripts.agreeable

    async def run(*arguments, **changes):
        kept = {k: v for k, v in os.environ.items() if k in ("PATH", "HOME") or k.startswith("HF_")}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *arguments),
            cwd=tmp_path,
            env=kept | {"COLUMNS": "200"} | variables | changes,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await asyncio.wait_for(process.communicate(), 120)
        assert b"Traceback" not in err, err.decode()
        return Ran(process.returncode, out.decode(), err.decode())

    return run
