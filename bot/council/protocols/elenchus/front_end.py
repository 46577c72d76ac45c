"""A front end: all that makes one use of the Elenchus engine differ from another."""

import re
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bot.council.model.value import Json, Value

_VERDICT = re.compile(r"verdict|ready|readiness|approv|go_?no_?go|pass_?fail|sign_?off", re.I)


class FrontEndStep(Value):
    model_config = ConfigDict(extra="forbid")


class RoundPlan(FrontEndStep):
    """`ask`: the seats' items are put to the operator. `test`: they attack the answers."""

    kind: Literal["ask", "test"]
    title: str
    task: str
    answer: Json
    tools: tuple[Literal["read", "web_search"], ...] = ()

    @model_validator(mode="after")
    def _has_what_the_engine_reads(self) -> Self:
        item = self.answer.get("properties", {}).get("items", {}).get("items", {})
        wanted = [(self.answer, "items"), (item, "text")]
        if self.kind == "test":
            wanted += [(item, "claim"), (self.answer, "bottom_line")]
        for schema, name in wanted:
            kind = schema.get("properties", {}).get(name, {}).get("type")
            if name not in schema.get("required", ()) or kind not in ("string", "array"):
                raise ValueError(f"the answer of {self.title!r} must require {name!r}")
        _no_verdict(self.answer)
        return self


class Closing(FrontEndStep):
    title: str
    task: str
    answer: Json

    @model_validator(mode="after")
    def _has_no_verdict(self) -> Self:
        if not self.answer.get("properties"):
            raise ValueError("the closing answer must be an object with properties")
        _no_verdict(self.answer)
        return self


class FrontEnd(FrontEndStep):
    purpose: str
    frame: str
    suggests_roster: bool = False
    rounds: tuple[RoundPlan, ...] = Field(min_length=1)
    closing: Closing


def _no_verdict(schema: Json) -> None:
    for name, inner in schema.get("properties", {}).items():
        if _VERDICT.search(name):
            raise ValueError(f"{name!r} is a field for a verdict, which only the operator gives")
        _no_verdict(inner)
    if isinstance(schema.get("items"), dict):
        _no_verdict(schema["items"])
