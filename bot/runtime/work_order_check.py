"""Runs a scope's command on a work order."""

import asyncio
import tempfile
from pathlib import Path

from bot.config.settings import Settings

SECONDS = 60


async def faults(settings: Settings, command: list[str], package: str) -> str:
    """What the command has against it, or nothing."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "work-order.json")
        await asyncio.to_thread(path.write_text, package, "utf-8")
        return await _run(settings, [*command, str(path)])


async def _run(settings: Settings, command: list[str]) -> str:
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=settings.home,
            env=settings.variables_without_keys(),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
    except OSError as error:
        return f"{command[0]} could not be run: {error.strerror}. Tell the operator."
    try:
        output, _ = await asyncio.wait_for(process.communicate(), SECONDS)
    except TimeoutError:
        return f"{command[0]} gave no verdict in {SECONDS} s. Tell the operator."
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode == 0:
        return ""
    return output.decode(errors="replace").strip()[-4_000:] or "It gave no reason."
