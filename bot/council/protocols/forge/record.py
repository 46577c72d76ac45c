"""Forge's record of a decision: who advised, what they said, the verdict and the dissent.

`docs/forge-record.schema.json` is generated from these classes. They have no docstrings, since a
docstring would become part of that published schema.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from bot.council.model.value import Json, Value
from bot.council.refusal import Refused

Words = Annotated[str, Field(pattern=r"\S")]
Choice = Annotated[
    str | None,
    Field(description="Only where there are choices.", exclude_if=lambda choice: choice is None),
]
ADVISORS = 5
QUORUM = 3
CHECKED = (
    "Checked for shape and against the stored calls. "
    "That is not cryptographic proof of who answered."
)


class Strict(Value):
    model_config = ConfigDict(extra="forbid")


class Participant(Strict):
    role: Words
    runtime: Words = Field(description="The provider and the model.")
    dispatch_id: Words = Field(description="The council's id and the turn's.")
    response_ref: Words = Field(description="The provider's id for the response.")


class Response(Strict):
    role: Words
    label: Words = Field(description="The letter under which it was reviewed.")
    advice: Words
    choice: Choice = None
    ranking: list[str] | None = Field(description="Its review of the others, the best first.")
    review_ref: str | None
    borda: int = Field(ge=0)


class Quorum(Strict):
    expected: Literal[5]
    advisors: int = Field(ge=QUORUM, le=ADVISORS)
    reviews: int = Field(ge=0, le=ADVISORS, description="Those that ranked all the other advice.")


class Verdict(Strict):
    decision: Words
    choice: Choice = None
    reasons: list[str]
    tests_to_run: list[str]


class Dissent(Strict):
    role: Words
    dissent: Words
    reason: Words


class Record(Strict):
    council_id: Words
    context_hash: str = Field(pattern="^[0-9a-f]{64}$")
    neutralised: bool
    participants: list[Participant]
    responses: list[Response]
    quorum: Quorum
    verdict: Verdict
    minority_report: list[Dissent]
    status: Literal["COMPLETE", "INCOMPLETE"]
    validation: str = CHECKED

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        """Reject a record whose parts contradict each other, and name the first contradiction."""
        advisors = [response.role for response in self.responses]
        whole = self.quorum.advisors == self.quorum.reviews == ADVISORS
        roles = sorted(participant.role for participant in self.participants)
        dispatches = {participant.dispatch_id for participant in self.participants}
        dissenters = {dissent.role for dissent in self.minority_report}
        rules = {
            "an advisor appears twice": len(set(advisors)) == len(advisors),
            "the quorum does not match the responses": self.quorum.advisors == len(advisors),
            "the status does not match the quorum": whole == (self.status == "COMPLETE"),
            "the participants are not the advisors and the chairman": (
                roles == sorted([*advisors, "chairman"])
            ),
            "two participants share a dispatch": len(dispatches) == len(self.participants),
            "a dissent is from nobody who advised": dissenters <= set(advisors),
        }
        for fault, holds in rules.items():
            if not holds:
                raise ValueError(fault)
        return self


def validated(written: Json, calls: Mapping[str, str]) -> Record:
    """Return a record, once its shape is checked and each participant matches a stored call.

    `calls` maps each dispatch id to the response that it really got. Raises `Refused` otherwise.
    """
    try:
        record = Record.model_validate(written)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "record"
        fault = f"{where}: {first['msg']}"
        raise Refused(f"The record is invalid, and was not written. {fault}.") from None
    for member in record.participants:
        if calls.get(member.dispatch_id) != member.response_ref:
            raise Refused(f"The record was not written: no stored call matches the {member.role}.")
    return record
