import json

import jsonschema
import pytest

from testkit.servers.slack.reference import CHECKOUT, REFERENCE


def manifest(mode):
    return json.loads((CHECKOUT / "manifests" / f"{mode}.json").read_text())


@pytest.mark.skipif(not REFERENCE.exists(), reason="Slack's schema is not beside this checkout")
@pytest.mark.parametrize("mode", ["socket", "http"])
def test_a_manifest_fits_the_schema_of_slack(mode):
    schema = json.loads((REFERENCE / "manifest.schema.json").read_text())
    validator = jsonschema.validators.validator_for(schema)(schema)
    assert [error.message for error in validator.iter_errors(manifest(mode))] == []


def test_the_manifests_differ_only_in_how_requests_arrive():
    http = manifest("http")
    urls = {
        http["features"]["slash_commands"][0].pop("url"),
        http["settings"]["event_subscriptions"].pop("request_url"),
        http["settings"]["interactivity"].pop("request_url"),
    }
    assert urls == {"https://council.example.com/slack/events"}
    assert http["settings"]["socket_mode_enabled"] is False
    http["settings"]["socket_mode_enabled"] = True
    assert http == manifest("socket")
