"""A front end: all that makes one use of Elenchus differ from another.

It is data that a team can write: the prompts, the plan of rounds and the schemas of the answers. It
is validated when it is loaded, so that a mistake does not surface in the middle of a council.
"""

import re
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bot.council.model.value import Json, Value

_VERDICT = re.compile(r"verdict|ready|readiness|approv|go_?no_?go|pass_?fail|sign_?off", re.I)


class FrontEndStep(Value):
    """A part of a front end. An unknown key is an error, so that a misspelling is caught."""

    model_config = ConfigDict(extra="forbid")


class RoundPlan(FrontEndStep):
    """The plan of one round.

    In an `ask` round the seats' items are put to the operator, and in a `test` round they attack
    the answers.
    """

    kind: Literal["ask", "test"]
    title: str
    task: str
    answer: Json
    tools: tuple[Literal["read", "web_search"], ...] = ()

    @model_validator(mode="after")
    def _check_answer_schema(self) -> Self:
        """Reject a schema that lacks a field which the code reads, or that asks for a verdict.

        A seat's answer must have a list called `items`, and each item a `text`. In a test round
        each item must also name the `claim` that it attacks, and the answer must have a
        `bottom_line`.
        """
        item = self.answer.get("properties", {}).get("items", {}).get("items", {})
        wanted = [(self.answer, "items"), (item, "text")]
        if self.kind == "test":
            wanted += [(item, "claim"), (self.answer, "bottom_line")]
        for schema, name in wanted:
            kind = schema.get("properties", {}).get(name, {}).get("type")
            if name not in schema.get("required", ()) or kind not in ("string", "array"):
                raise ValueError(f"the answer of {self.title!r} must require {name!r}")
        _reject_verdict_fields(self.answer)
        return self


class Closing(FrontEndStep):
    """The document that the chairman writes once the operator is done."""

    title: str
    task: str
    answer: Json

    @model_validator(mode="after")
    def _has_no_verdict(self) -> Self:
        """Reject a closing schema that has no fields, or that asks for a verdict."""
        if not self.answer.get("properties"):
            raise ValueError("the closing answer must be an object with properties")
        _reject_verdict_fields(self.answer)
        return self


class FrontEnd(FrontEndStep):
    """One use of Elenchus: how it is framed, its cycle of rounds, and its closing document."""

    purpose: str
    frame: str
    suggests_roster: bool = False
    rounds: tuple[RoundPlan, ...] = Field(min_length=1)
    closing: Closing


def _reject_verdict_fields(schema: Json) -> None:
    """Raise `ValueError` if a schema has, at any depth, a field named like a verdict.

    Only the operator of an Elenchus judges whether something is ready.
    """
    for name, inner in schema.get("properties", {}).items():
        if _VERDICT.search(name):
            raise ValueError(f"{name!r} is a field for a verdict, which only the operator gives")
        _reject_verdict_fields(inner)
    if isinstance(schema.get("items"), dict):
        _reject_verdict_fields(schema["items"])
