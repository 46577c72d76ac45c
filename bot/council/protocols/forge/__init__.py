"""Forge: five advisors, anonymous review, and a decision with its dissent on record."""

from bot.council.model.charter import Charter
from bot.council.model.entries import CODE, Entry
from bot.council.model.state import Council, Member
from bot.council.model.value import Json
from bot.council.model.view import Action, Field, Message, Option
from bot.council.protocols.forge.panel import ROLES
from bot.council.protocols.forge.rules import RATINGS, Forge
from bot.council.rules import buttons, choices
from bot.council.rules.protocol import Brief, Kind, Presentation, Steering, spoken
from bot.council.text.wording import gist

FULL_COUNCIL = Action(id="continue", label="Convene anyway", style="primary", opens=True)


class ForgeSteering(Steering[Forge]):
    def frame(self, council: Council, brief: Brief) -> Brief | None:
        return None if self.rules.level == "NONE" else brief

    def next_round(self, council: Council, text: str) -> Charter:
        charter = super().next_round(council, text).but(seats=self.rules.chosen, options={})
        same = self.rules.level != "FULL" and not text
        return charter.but(question=council.charter.question) if same else charter

    def hear(self, council: Council, entry: Entry) -> None:
        if self.rules.panel.context_hash and entry.kind in ("reply", "correction", "file"):
            council.note(
                "That was not used: the advisors work from the locked framing alone. "
                "Once the decision is in, *Continue* opens a round that has it."
            )

    def may_return(self, member: Member) -> bool:
        return not (self.rules.panel.deciding and member.votes)


class ForgePresentation(Presentation[Forge]):
    def afterwards(self, usual: list[Action]) -> list[Action]:
        if self.rules.level == "FULL":
            return [
                a.but(label="Advice and reviews") if a is buttons.TRANSCRIPT else a for a in usual
            ]
        return [FULL_COUNCIL] if self.rules.level == "NONE" else [FULL_COUNCIL, *usual[1:]]

    def stage(self, council: Council) -> str:
        panel = self.rules.panel
        if panel.deciding or self.rules.level != "FULL":
            return "decision" if panel.deciding else "one second opinion"
        return f"{len(panel.advice)} of {len(ROLES)} advised, {len(panel.reviews)} reviewed"

    def doing(self, council: Council, member: Member) -> str:
        advice = self.rules.panel.advised(council).get(member.label)
        if not advice:
            return "waiting"
        what = f"advises {choices.in_words(advice.choice)}".strip()
        return f"{what}: {gist(advice.data['recommendation'], 100)}"

    def message(self, council: Council, entry: Entry) -> Message | None:
        is_note = entry.author == CODE
        return spoken(council, entry).but(actions=(buttons.CONTINUE,)) if is_note else None

    def in_transcript(self, council: Council, entry: Entry) -> Message:
        return spoken(council, entry).but(text=self.rules.panel.by_role(council, entry.text))

    def document(self, council: Council) -> Json:
        written = self.rules.panel.written
        return {"trigger": self.rules.level, "record": written and written.model_dump()}


_LEVELS = (Option(value="low", label="Low"), Option(value="high", label="High"))
_RATE = "Leave both unrated for a full council."
FORGE = Kind(
    name="forge",
    purpose="Decide between options, with the dissent on record",
    builder_fields=tuple(
        Field(id=id, label=id.title(), kind="choice", options=_LEVELS, hint=_RATE, optional=True)
        for id in RATINGS
    ),
    no_verdict="",
    caps_turns=False,
    needs_every_seat=False,
    lenses_are_roles=True,
    rules=Forge,
    steering=ForgeSteering,
    presentation=ForgePresentation,
)
