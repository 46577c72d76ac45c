import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.slack.test_manifests import manifest


async def test_the_link_creates_the_app_that_is_printed_whatever_the_settings(council):
    ran = await council("manifest", COUNCIL_CONFIG="missing.toml")
    assert (ran.status, ran.json) == (0, manifest("socket"))
    link = urlsplit(ran.err.splitlines()[-1])
    query = parse_qs(link.query)
    assert (link.netloc, link.path, query["new_app"]) == ("api.slack.com", "/apps", ["1"])
    assert json.loads(query["manifest_json"][0]) == ran.json


@pytest.mark.parametrize("ending", ["", "/", "/slack/events"])
async def test_an_address_goes_into_all_three_urls(council, ending):
    ran = await council("manifest", "--url", f"https://bots.example.org/council{ending}")
    assert ran.out.count('"https://bots.example.org/council/slack/events"') == 3
    assert ran.json["settings"]["socket_mode_enabled"] is False


@pytest.mark.parametrize("url", ["", "example.org", "http://example.org", 'https://a.example/"'])
async def test_an_address_that_slack_cannot_use_is_refused(council, url):
    assert "HTTPS address" in (await council("manifest", "--url", url)).one_line
