"""A work order: the package of tasks that a room's revisions can be. It is never applied."""

import graphlib
import json
from collections import Counter

from bot.council import schema
from bot.council.value import Json, Refused
from bot.council.wording import bullets, listed

PACKAGE = schema.record(
    goal=schema.text(),
    non_goals=schema.many(schema.text()),
    tasks=schema.many(
        schema.record(
            id=schema.text(),
            description=schema.text(),
            dependencies=schema.many(schema.text()),
            acceptance_checks=schema.many(schema.text(), least=1),
        ),
        least=1,
    ),
    risks=schema.many(schema.text()),
    rollback=schema.text(),
)


def validated(text: str) -> str:
    """The package as canonical JSON."""
    try:
        package = json.loads(schema.unfenced(text))
    except ValueError as error:
        raise Refused(f"A work order's text must be JSON, and this is not: {error}.") from None
    schema.check(package, PACKAGE)
    ids = Counter(task["id"] for task in package["tasks"])
    if repeated := [id for id, times in ids.items() if times > 1]:
        raise Refused(f"Task ids must be unique: {listed(repeated)}.")
    needs = {task["id"]: task["dependencies"] for task in package["tasks"]}
    if unknown := sorted({id for each in needs.values() for id in each} - set(ids)):
        raise Refused(f"These dependencies are not tasks: {listed(unknown)}.")
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        raise Refused(f"The dependencies form a cycle: {' → '.join(error.args[1])}.") from None
    return json.dumps(package, indent=2, ensure_ascii=False)


def to_check(name: str, arguments: Json) -> str | None:
    """What the scope's command must judge: a proposed package that our own checks accept."""
    try:
        return validated(str(arguments.get("text"))) if name == "propose" else None
    except Refused:
        return None


def markdown(text: str) -> str:
    package = json.loads(text)
    tasks = [
        f"**{task['id']}** {task['description']}"
        + (f" (after {listed(task['dependencies'])})" if task["dependencies"] else "")
        + "\n"
        + bullets(f"Done when: {check}" for check in task["acceptance_checks"])
        for task in package["tasks"]
    ]
    parts = {
        "Goal": package["goal"],
        "Non-goals": bullets(package["non_goals"]),
        "Tasks": bullets(tasks),
        "Risks": bullets(package["risks"]),
        "Rollback": package["rollback"],
    }
    return "\n\n".join(f"**{title}**\n\n{body}" for title, body in parts.items() if body)
