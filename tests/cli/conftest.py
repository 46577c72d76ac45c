import asyncio
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from testkit import forked, scripts
from testkit.servers.slack import until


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

    async def run(*arguments, cwd=tmp_path, **changes):
        kept = {k: v for k, v in os.environ.items() if k in ("PATH", "HOME") or k.startswith("HF_")}
        env = kept | {"COLUMNS": "200"} | variables | changes
        # An interpreter reads these variables only as it starts.
        how = _started if any(name.startswith("PYTHON") for name in env) else _forked
        status, out, err = await how(arguments, env, cwd)
        assert b"Traceback" not in err, err.decode()
        return Ran(status, out.decode(), err.decode())

    return run


async def _started(arguments, env, folder):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", *arguments),
        cwd=folder,
        env=env,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    out, err = await asyncio.wait_for(process.communicate(), 120)
    return process.returncode, out, err


async def _forked(arguments, env, folder):
    with tempfile.TemporaryDirectory() as outputs:
        out, err = Path(outputs, "out"), Path(outputs, "err")
        process = forked.start(arguments, env, folder, out, err)
        try:
            await until(lambda: not process.is_alive(), "the command to end", timeout=120)
        finally:
            process.kill()
        return process.exitcode, out.read_bytes(), err.read_bytes()  # noqa: ASYNC240
