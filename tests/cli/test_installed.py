"""The product as it is shipped: the wheel, the locks and the Procfile."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from testkit import scripts
from testkit.installation import QUESTION, free_port
from testkit.servers.slack import Slack, until
from testkit.servers.slack.reference import CHECKOUT

pytestmark = pytest.mark.unmigrated


@pytest.fixture
def installed(tmp_path_factory):
    """A folder with the wheel in it. Its dependencies are this environment's."""
    folder = tmp_path_factory.mktemp("installed")

    def python(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], check=True, cwd=folder)

    python("build", "--wheel", "--no-isolation", "--outdir", ".", CHECKOUT)
    offline = ("--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check")
    python("pip", "install", *offline, "--target", "site", *folder.glob("*.whl"))
    return folder / "site"


async def test_the_wheel_runs_a_council_from_an_empty_folder(council, installed):
    wheel = {"PYTHONPATH": str(installed)}
    where = "from bot import resources; print(resources.TEMPLATES)"
    asked = await asyncio.create_subprocess_exec(
        sys.executable, "-c", where, env=wheel, cwd=installed.parent, stdout=subprocess.PIPE
    )
    assert (await asked.communicate())[0].decode().strip() == str(installed / "bot" / "templates")
    assert "from bot.cli import main" in (installed / "bin" / "council").read_text()

    seats = ("--seats", "gpt,gpt,gpt")  # Each SDK takes seconds to load. The buildpack loads both.
    ran = await council("ask", "Which database?", *seats, "--yes", "--json", **wheel)
    assert (ran.status, ran.json["outcome"]["kind"]) == (0, "unanimous")
    page = await council("export", ran.json["id"], "--format", "html", **wheel)
    assert "All 3 seats agreed" in page.out
    assert (await council("manifest", **wheel)).json["display_information"]["name"] == "Council"


def test_the_locks_agree_and_name_no_registry():
    deployed, everything = (
        (CHECKOUT / name).read_text().splitlines()
        for name in ("requirements.txt", "requirements-dev.txt")
    )
    assert [line for line in deployed + everything if not re.match(r"[\w.-]+==", line)] == ["."]
    pins = [{line.split()[0] for line in lock} for lock in (deployed, everything)]
    assert pins[0] - pins[1] == {"."}


@pytest.fixture
def this_environment(sqlite_url):
    return Path(sys.executable).parent, sqlite_url


def reuse_pinned(site):
    """As a buildpack's cache would: what is here at its pinned version is not fetched again."""
    pins = re.findall(r"^(\S+)==(\S+)", (CHECKOUT / "requirements.txt").read_text(), re.M)
    for name, version in pins:
        found = next(iter(metadata.distributions(name=name)), None)
        if found and found.version == version:
            for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                (site / top).symlink_to(found.locate_file(top))


@pytest.fixture
def buildpack(postgres_url, tmp_path):
    """What Heroku's Python buildpack does, in a clean environment. It needs the package index."""
    version = (CHECKOUT / ".python-version").read_text().strip()
    assert f"FROM python:{version}-" in (CHECKOUT / "Dockerfile").read_text()
    is_running = sys.version.startswith(f"{version}.")
    if not (python := sys.executable if is_running else shutil.which(f"python{version}")):
        pytest.skip(f"install Python {version} to test a buildpack's install")
    build, home = tmp_path / "build", tmp_path / "python"
    shutil.copytree(CHECKOUT, build, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    subprocess.run([python, "-m", "venv", "--without-pip", home], check=True)
    if is_running:
        reuse_pinned(next(home.glob("lib/*/site-packages")))
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
    subprocess.run(
        [*pip, "install", "--no-compile", "-r", "requirements.txt"], check=True, cwd=build
    )
    shutil.rmtree(build)  # The app runs from another folder than the one it was built in.

    installed = {path.name.partition("-")[0] for path in home.glob("lib/*/*/*.dist-info")}
    assert "slack_council" in installed
    assert not installed & {"pytest", "mypy", "ruff", "playwright", "hatchling", "mistralrs"}
    return home / "bin", postgres_url.replace("postgresql://", "postgres://")


@pytest.mark.parametrize(
    ("host", "ready"),
    [
        ("this_environment", {"web": "listening for Slack"}),
        ("buildpack", {"web": "listening for Slack", "worker": '"working"'}),
    ],
    ids=["web on SQLite", "web and worker after a buildpack's install"],
)
async def test_the_procfile_serves_a_council(request, variables, models, tmp_path, host, ready):
    commands, database = request.getfixturevalue(host)
    models.script, port, log = scripts.agreeable, free_port(), tmp_path / "honcho.log"
    own = {
        "PATH": os.pathsep.join([str(commands), os.defpath]),
        "DATABASE_URL": database,
        "PORT": str(port),
    }
    if host == "this_environment":
        own["ANTHROPIC_API_KEY"] = ""  # Its SDK is the slower to load.
    async with Slack() as slack:
        slack.delivery.url = f"http://127.0.0.1:{port}/slack/events"
        operator = slack.person("operator")
        channel = slack.channel("planning", operator)
        with log.open("w") as output:
            honcho = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "honcho", "start", "-f", CHECKOUT / "Procfile", *ready),
                cwd=tmp_path,
                env=variables | slack.env | own,
                stdout=output,
            )
        try:
            for line in ready.values():
                await until(lambda line=line: line in log.read_text(), log.read_text, timeout=60)
            await operator.command(channel, QUESTION)
            await operator.submit()
            await operator.click(await channel.shows("Lock objective"), "Lock objective")
            await channel.shows("not proof")
        finally:
            honcho.terminate()
            await honcho.wait()
    assert len(channel.saying("Opening of A.")) == 1
    assert slack.violations == []
    assert not any(bad in log.read_text() for bad in ("Traceback", '"error"', "SIGKILL"))
