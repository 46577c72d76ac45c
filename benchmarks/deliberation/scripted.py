"""Seats that say their private fact at every chance, and do not reason.

So a fact that fails to arrive was stopped by the protocol.
"""

import json
import random
import re

from benchmarks.deliberation.tasks import PRIVATE
from testkit import scripts
from testkit.filling import fill
from testkit.servers.models import Say, Use

SAYS = ("text", "result", "recommendation", "bottom_line")


def forthcoming(seen):
    if seen.schema and "rounds" in seen.schema["properties"]:  # Or fan-out's calls are chance.
        return [Say({"rounds": [fill(seen.schema, random.Random(1))["rounds"][0]]})]
    fact = re.search(rf"{PRIVATE} (.*)", seen.system, re.S)  # The persona closes the prompt.
    return [_with(step, fact[1]) if fact else step for step in scripts.dutiful(seen)]


def hasty_chair(seen):
    """The same, but its chair hears only the one challenger that code insists on."""
    if scripts.asked_for(seen) == "action":
        seen.last = seen.last.replace("Not heard yet", "")
    return forthcoming(seen)


def _with(step, fact):
    def added(value):
        if isinstance(value, list):
            return [added(each) for each in value]
        if isinstance(value, dict):
            return {k: f"{v} {fact}" if k in SAYS else added(v) for k, v in value.items()}
        return value

    if isinstance(step, Use):
        return Use(step.tool, **added(json.loads(step.arguments)))
    return Say(added(json.loads(step.text)))
