"""Scripted seats. They know only what was in the request that they answer."""

import json
import random
import re

from testkit.filling import fill
from testkit.servers.models import Say, Use

SEED = 94  # With it, seats of one tier are asked to draft in the order of their letters.
ASKED_TO_DRAFT = re.compile('You are asked to draft|"propose", for one plan')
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
    """The last line that code wrote, before any list of the moves that can be made as JSON."""
    lines = seen.last.rstrip().splitlines()
    return [line for line in lines if "Current revision:" in line or not seen.as_json][-1]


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


def is_drafter(seen):
    return bool(ASKED_TO_DRAFT.search(status(seen)))


def point_ids(seen):
    """The ids of the points that it was sent, and that of its own opening."""
    return sorted({f"{label(seen)}1", *re.findall(r"\b[A-H]\d+\b", seen.text)})


def propose(seen, text, **more):
    """Proposes, agrees, and claims that every point went into the first words."""
    covers = [{"points": point_ids(seen), "quote": " ".join(str(text).split()[:5])}]
    usual = {"agree": True, "done": True, "covers": covers}
    return Use("propose", base=revision(seen), text=text, **usual | more)


def stance(seen, position="agree", reason=""):
    return Use("stance", revision=revision(seen), position=position, reason=reason, done=True)


def agreeable(seen):
    """A room in which the drafter proposes, and everyone agrees."""
    if is_facilitator(seen):
        return [Say(OBJECTIVE)]
    if is_blind(seen):
        return [finding(f"Opening of {label(seen)}.")]
    if revision(seen):
        return [stance(seen)]
    if is_drafter(seen) or (label(seen) == "A" and "Nobody has proposed" in status(seen)):
        return [propose(seen, "Move to Postgres.")]
    return []


def asked_for(seen):
    """The first field of the answer that is wanted, which tells the calls apart."""
    fields = seen.schema["properties"] if seen.schema else {}
    telling = ["deliverable", "bottom_line", "items", "questions", "agreements", "ranking"]
    telling += ["recommendation", "decision", "action", "position", "issue"]
    return next((name for name in telling if name in fields), None)


def letters(seen):
    return re.findall(r"^\[Advice (\w)\]", seen.text, re.M)


def in_the_chair(seen, say="What do you know?"):
    """Calls every seat once, and then sums up."""
    unheard = re.search(r"Not heard yet: (\w)", seen.last)
    if unheard:
        return {"action": "call", "seat": unheard[1], "text": say}
    return {
        "action": "synthesis",
        "seat": seen.schema["properties"]["seat"]["enum"][0],
        "text": "Move to Postgres.",
    }


def on_the_floor(seen, say=None):
    """Does what the status line asks of it, and no more."""
    line, me = status(seen), label(seen)
    if item := re.search(r"Respond to: (\d+)", line):
        return [Use("respond", item=item[1], text="It can be rolled back.", done=True)]
    if item := re.search(r"Yours, still open: (\d+)", line):
        return [Use("resolve", item=item[1], text="That settles it.", done=True)]
    if "one challenge is answered" in line and ", challenge" not in seen.text:
        entry = re.search(rf"\[Entry (\d+)\] Seat [^{me}]", seen.text)[1]
        return [Use("challenge", entry=entry, issue="There is no rollback.", done=True)]
    if "drafts the proposal" in line:
        return [Use("draft", text="Move to Postgres.", done=True)]
    if "reviewed the draft" in line:
        return [Use("review", revision=revision(seen), accept=True, text="It holds.", done=True)]
    if "ratifies" in line:
        return [stance(seen)]
    return [
        Use("state", text=say or f"Position {len(seen.messages)} of {me}.", ready=True, done=True)
    ]


def dutiful(seen):
    """Seats that take any protocol to its end with no surprises."""
    rng = random.Random(seen.sha256)
    match asked_for(seen):
        case None if not seen.schema:
            return on_the_floor(seen) if "resolve" in seen.tools else agreeable(seen)
        case "action":
            return [Say(in_the_chair(seen))]
        case "position":
            return [Say({"position": "agree", "reason": "It holds."})]
        case "issue":
            return [Say({"text": f"Challenge of {label(seen)}.", "issue": "There is no rollback."})]
        case "deliverable":
            return [Say(fill(seen.schema, rng) | OBJECTIVE)]
        case "items" | "bottom_line":
            item = fill(seen.schema["properties"]["items"]["items"], rng, f"From {label(seen)}")
            item |= {"link": ""} if "link" in item else {}
            return [Say(fill(seen.schema, rng) | {"items": [item]})]
        case "ranking":
            return [Say(fill(seen.schema, rng) | {"ranking": sorted(letters(seen))})]
        case "decision":
            sides = [{"advice": letter, "side": "with"} for letter in letters(seen)]
            return [Say(fill(seen.schema, rng) | {"advisors": sides, "minority_report": []})]
        case "questions":
            ids = re.findall(r"^\[(item\d+)\]", seen.text, re.M)
            return [Say({"questions": [{"category": "Design", "items": [id]} for id in ids]})]
        case "agreements":
            return [Say({key: [] for key in seen.schema["properties"]})]
    return [Say(fill(seen.schema, rng))]


def choosing(choice, **openings):
    """A room that closes on `choice`. Seats open with it too, unless named by letter."""

    def script(seen):
        steps = agreeable(seen)
        if is_facilitator(seen) or not steps or steps[0].tool == "stance":
            return steps
        named = openings.get(label(seen), choice) if is_blind(seen) else choice
        return [Use(steps[0].tool, **json.loads(steps[0].arguments), choice=named)]

    return script
