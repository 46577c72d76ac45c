import pytest

from bot.config import settings
from bot.config.catalogue import Catalogue, SeatChoice
from bot.council.refusal import Refused
from bot.seats.exchange import Tokens
from bot.seats.models import Models

BOTH = {"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o"}
LAB = '[providers.lab]\napi = "openai-chat"\nbase_url = "http://localhost:1/v1"\n'
SEAT = LAB + '[seats.own]\nprovider = "lab"\nmodel = "qwen"\n'


@pytest.fixture
def load(tmp_path):
    def with_file(text="", **variables):
        (tmp_path / "council.toml").write_text(text)
        return settings.load({"COUNCIL_CONFIG": str(tmp_path / "council.toml")} | variables)

    return with_file


@pytest.mark.parametrize(
    ("keys", "text", "seats", "facilitator", "chairman"),
    [
        (BOTH, "", "opus gpt sonnet", "haiku", "opus"),
        ({"ANTHROPIC_API_KEY": "a"}, "", "opus sonnet haiku", "haiku", "opus"),
        ({"OPENAI_API_KEY": "o"}, "", "gpt gpt gpt-mini", "gpt-mini", "gpt"),
        ({"OPENAI_API_KEY": " "}, "", "local local", "local", "local"),
        ({}, SEAT, "own own", "own", "own"),
        (
            BOTH,
            SEAT + '[council]\nseats = ["own", "gpt"]\nchairman = "gpt"',
            "own gpt",
            "haiku",
            "gpt",
        ),
        (BOTH, SEAT + '[scopes.default]\nseats = ["own", "opus"]', "own opus", "own", "opus"),
        (BOTH, SEAT + '[scopes.default]\nseats = ["own"]', "own own", "own", "own"),
    ],
)
def test_who_sits(load, keys, text, seats, facilitator, chairman):
    lineup = Catalogue(load(text, **keys)).lineup()
    assert (lineup.seats, lineup.facilitator, lineup.chairman) == (
        seats.split(),
        facilitator,
        chairman,
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (SEAT + 'efort = "high"', "seats.own.efort is not a setting. Did you mean effort?"),
        (LAB + '[seats.own]\nprovider = "lab"\nmodle = "x"', "Did you mean model?"),
        ("[limit]\nfiles = 3", "Did you mean limits?"),
        (SEAT + "usd_per_million = { input = 1, outptu = 2 }", "Did you mean output?"),
        ('[seats.own]\nprovider = "opnai"\nmodel = "x"', "Did you mean openai?"),
        ('[council]\nseats = ["opus", "gtp"]', "Did you mean gpt?"),
        ('[scopes.pay]\nchannels = ["#payments"]', "Use a channel's id"),
        ('[scopes.a]\nchannels = ["C1"]\n[scopes.b]\nchannels = ["C1"]', "Keep it in one"),
        ("[council\n", "is not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(load, text, line):
    with pytest.raises(Refused) as refusal:
        load(text)
    assert line in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_every_built_in_seat_has_a_price_and_a_stated_one_wins(load):
    loaded = load(SEAT + "usd_per_million = { input = 2, output = 10, cache_read = 1 }", **BOTH)
    catalogue, models = Catalogue(loaded), Models(loaded)
    assert all(models.cost(seat, Tokens(1_000, 100)) for seat in catalogue.offered())
    own = catalogue.seat(SeatChoice(name="own"))
    assert models.cost(own, Tokens(2_000_000, 1_000_000, cache_read=1_000_000)) == 13
    assert models.cost(own.but(price=None), Tokens(1_000, 100)) is None
