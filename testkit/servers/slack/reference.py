"""Slack's own description of its methods, where a copy lies beside the checkout."""

import json
from functools import cache
from pathlib import Path

CHECKOUT = Path(__file__).parents[3]
REFERENCE = CHECKOUT.parent / "shared" / "data" / "slack"
MANIFEST = json.loads((CHECKOUT / "manifests" / "socket.json").read_text())
SCOPES = frozenset(MANIFEST["oauth_config"]["scopes"]["bot"])
EVENTS = frozenset(MANIFEST["settings"]["event_subscriptions"]["bot_events"])


@cache
def described(method):
    path = REFERENCE / "methods" / f"{method}.json"
    return json.loads(path.read_text()) if path.exists() else None


def faults(method, arguments, as_json):
    """How this call departs from the reference, or from what our manifest asks for."""
    if not REFERENCE.exists():
        return
    if not (description := described(method)):
        yield "the reference has no such method"
        return
    given, known = {*arguments, "token"}, description["args"]
    yield from (f"unknown argument {name}" for name in given - set(known["properties"]))
    yield from (f"missing argument {name}" for name in set(known["required"]) - given)
    if as_json and not description.get("json_input_supported"):
        yield "it does not take JSON"
    scopes = (description.get("scope") or {}).get("bot")
    if scopes and not SCOPES.intersection(scopes):
        yield f"the manifest has none of {scopes}"
