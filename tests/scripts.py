"""Scripted seats. They know only what was in the request that they answer."""

import re

from tests.servers.models import Say, Use

OBJECTIVE = {
    "question": "Which database should billing use?",
    "context": "",
    "options": ["MySQL", "Postgres"],
    "criteria": [],
    "limits": [],
    "deliverable": "A recommendation",
    "asks": [],
}


def status(seen):
    return seen.last.rstrip().splitlines()[-1]


def label(seen):
    return re.search(r"You are Seat (\w)", seen.system)[1]


def revision(seen):
    return int(re.search(r"Current revision: (\d+)", status(seen))[1])


def is_blind(seen):
    return "Post your opening" in status(seen)


def is_facilitator(seen):
    return bool(seen.schema) and "deliverable" in seen.schema["properties"]


def finding(text, **more):
    return Use("post", kind="finding", text=text, **{"done": True} | more)


def propose(seen, text, **more):
    return Use("propose", base=revision(seen), text=text, **{"agree": True, "done": True} | more)


def stance(seen, position="agree", reason=""):
    return Use("stance", revision=revision(seen), position=position, reason=reason, done=True)


def agreeable(seen):
    """A room in which A proposes as soon as it may, and everyone agrees."""
    if is_facilitator(seen):
        return [Say(OBJECTIVE)]
    if is_blind(seen):
        return [finding(f"Opening of {label(seen)}.")]
    if revision(seen):
        return [stance(seen)]
    if label(seen) == "A" and "No other seat has opened" not in status(seen):
        return [propose(seen, "Move to Postgres.")]
    return []
