import re
import socket
import sqlite3
from contextlib import closing

import pytest

from testkit import scripts
from testkit.servers.slack import Slack

pytestmark = pytest.mark.unmigrated


@pytest.fixture
async def slack():
    async with Slack() as slack:
        yield slack
    assert slack.violations == []


@pytest.fixture
def doctor(council, models, slack, tmp_path):
    """Runs it with this council.toml, and gives its exit status and `status: detail` by name."""

    models.script = scripts.dutiful

    async def run(toml="", *flags, **changes):
        (tmp_path / "council.toml").write_text(toml)
        hub = {"HF_ENDPOINT": models.url, "HF_HOME": str(tmp_path / "hub")}
        ran = await council("doctor", "--json", *flags, **slack.env | hub | changes)
        assert not any(secret in ran.out + ran.err for secret in (models.key, "xoxb-l", "-wrong"))
        assert ran.json["ok"] == (ran.status == 0)
        return ran.status, {c["name"]: f"{c['status']}: {c['detail']}" for c in ran.json["checks"]}

    return run


def lab(url):
    return f'[providers.lab]\napi = "openai-chat"\nbase_url = "{url}/v1"\napi_key_env = "LAB_KEY"\n'


async def test_a_sound_installation_gets_a_line_for_each_check(council, slack, models, tmp_path):
    models.script = scripts.dutiful
    ran = await council("doctor", **slack.env)
    *lines, _, last = ran.out.splitlines()
    assert (ran.status, ran.err, last) == (0, "", "Nothing to mend.")
    assert [line.split()[0] for line in lines] == ["ok"] * 13 + ["skipped", "ok"]
    assert "claude-opus-5-5, $" in ran.out
    assert re.search(r"24 calls, [\d,]+ tokens, cost \$0\.\d\d", ran.out)
    assert len(models.seen) == 24
    with closing(sqlite3.connect(tmp_path / "council.db")) as db:
        assert db.execute("SELECT usd FROM spend").fetchone()[0] > 0.01


async def test_no_calls_makes_none(doctor, models):
    toml = lab(models.url) + '[seats.own]\nprovider = "lab"\nmodel = "qwen"'
    status, said = await doctor(toml, "--no-calls", LAB_KEY=models.key)
    assert (status, models.seen, "test calls" in said) == (0, [], False)
    assert said["seat own"].startswith("warning: Unknown model qwen: the server has model")


async def test_every_fault_is_named_with_its_fix_in_one_run(doctor, slack, models, tmp_path):
    slack.scopes -= {"files:read", "reactions:write"}
    (tmp_path / "taken").touch()
    status, said = await doctor(
        lab(models.url)
        + """
        [seats]
        priceless = { provider = "lab", model = "model" }
        absent = { provider = "lab", model = "unknown-7" }
        sonnet.model = "unknown-5"
        [council]
        seats = ["opus"]
        front_ends = "ours"
        [scopes.payments]
        folder = "gone"
        work_order_check = ["./taken"]
        """,
        LAB_KEY=models.key,
        OPENAI_API_KEY="sk-wrong",
        SLACK_APP_TOKEN="xapp-wrong",
        COUNCIL_ADMINS="U01,@operator",
        DATABASE_URL=f"sqlite:///{tmp_path}/taken/council.db",
    )
    assert status == 2
    for name, (begins, fix) in {
        "database": ("fault: The database cannot be opened", "Check DATABASE_URL"),
        "slack bot token": ("ok", "@council"),
        "slack scopes": ("fault: The app lacks files:read and reactions:write", "reinstall"),
        "slack requests": ("fault: Slack refused SLACK_APP_TOKEN", "connections:write"),
        "slack admins": ("fault: COUNCIL_ADMINS has @operator", "ids"),
        "front ends": ("fault: council.front_ends", "Add one"),
        "scope default": ("fault: One seat is not a council", "council.seats"),
        "scope payments folder": ("fault", "scopes.payments.folder"),
        "scope payments check": ("fault: ./taken", "scopes.payments.work_order_check"),
        "seat opus": ("ok", "a million tokens"),
        "seat gpt": ("fault: The key was refused", "OPENAI_API_KEY"),
        "seat sonnet": ("fault: Unknown model unknown-5", "seats.sonnet.model"),
        "seat absent": ("fault: Unknown model unknown-7: the server has", "seats.absent.model"),
        "seat priceless": ("warning", "seats.priceless.usd_per_million"),
    }.items():
        assert said[name].startswith(begins) and fix in said[name], said[name]


async def test_a_missing_key_is_a_fault_only_for_a_seat_that_is_asked_for(doctor):
    status, said = await doctor(
        '[council]\nchairman = "opus"', ANTHROPIC_API_KEY="", SLACK_BOT_TOKEN="xoxb-wrong"
    )
    assert status == 2
    assert said["seat opus"].startswith("fault: ANTHROPIC_API_KEY is not set")
    assert said["seat haiku"].startswith("skipped")
    assert said["slack bot token"].startswith("fault: Slack refused SLACK_BOT_TOKEN")


async def test_a_server_that_does_not_answer_is_not_blamed_on_the_settings(doctor, slack):
    slack.fail("auth.test", 503)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        toml = lab(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        toml += '[seats.own]\nprovider = "lab"\nmodel = "qwen"'
        status, said = await doctor(toml, LAB_KEY="k", ANTHROPIC_API_KEY="", OPENAI_API_KEY="")
    assert status == 1
    assert said["slack bot token"].startswith("down")
    assert said["seat own"].startswith("down") and "providers.lab.base_url" in said["seat own"]


async def test_warnings_do_not_fail_and_no_model_is_downloaded(doctor, slack, tmp_path):
    pytest.importorskip("huggingface_hub")
    slack.scopes.add("admin")
    (tmp_path / "check").touch(mode=0o755)
    status, said = await doctor(
        '[scopes.default]\nfolder = "."\nwork_order_check = ["./check"]',
        **{"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": "", "SLACK_APP_TOKEN": "", "DYNO": "web.1"},
    )
    assert status == 0
    assert said["disk"].startswith("warning: DYNO is set")
    assert said["slack scopes"].startswith("warning: Council never uses admin")
    assert said["slack requests"].startswith("ok: By HTTP")
    assert said["scope default check"].startswith("ok")
    assert "the first council downloads it" in said["seat local"]
    assert not list(tmp_path.rglob("*.safetensors"))


async def test_a_broken_file_does_not_hide_the_other_faults(doctor):
    status, said = await doctor("[council]\nseat = 1", SLACK_BOT_TOKEN="xoxb-wrong\nline")
    assert status == 2
    assert said["settings"].endswith("Did you mean seats?")
    assert said["database"].startswith("ok: SQLite")
    assert said["slack bot token"].startswith("fault: SLACK_BOT_TOKEN has a character")
    assert said["scopes and seats"].startswith("skipped")


async def test_a_wrong_variable_is_named(doctor):
    status, said = await doctor(PORT="eighty")
    assert (status, [*said]) == (2, ["settings", "the rest"])
    assert said["settings"].startswith("fault: PORT is wrong")


async def test_postgres_is_named_without_its_password(doctor, postgres_url):
    _, said = await doctor("[", DATABASE_URL=f"{postgres_url}?sslpassword=pass-wrong")
    assert said["database"].startswith("ok: PostgreSQL on ")
