"""Forge: five advisors, anonymous review, and a decision with its dissent on record.

1. The framing, which is the objective and its evidence, is fixed and hashed.
2. Five advisors, each in a role, advise from that framing alone.
3. Each ranks the others' advice, under letters that hide who wrote it.
4. The chairman decides. Code adds up the rankings, puts back any dissent that the chairman left
   out, and writes the record.

The operator may rate the decision's impact and uncertainty. If only one is high, a single advisor
gives a second opinion, and if neither is, no council sits.

`rules` runs the steps, `panel` holds what was said, and `record` defines the record. This file
holds what the operator can do and is shown.
"""

from bot.council.model.charter import Charter
from bot.council.model.entries import CODE, Entry
from bot.council.model.state import Council, Member
from bot.council.model.value import Json
from bot.council.model.view import Action, Field, Message, Option
from bot.council.protocols.forge.panel import ROLES
from bot.council.protocols.forge.rules import RATINGS, Forge
from bot.council.rules import buttons, choices
from bot.council.rules.protocol import Brief, Kind, Presentation, Steering, as_message
from bot.council.text.wording import gist

FULL_COUNCIL = Action(id="continue", label="Convene anyway", style="primary", opens=True)


class ForgeSteering(Steering[Forge]):
    def frame(self, council: Council, brief: Brief) -> Brief | None:
        """Return the facilitator's brief as it is, or None if no council is to sit.

        That is so when the operator rated neither the impact nor the uncertainty as high.
        """
        return None if self.rules.level == "NONE" else brief

    def next_round(self, council: Council, text: str) -> Charter:
        """Return the charter of a full Forge, with the seats first chosen and no ratings.

        With no ratings of impact and uncertainty, all five advisors sit. If this council had only
        one advisor or none, the next takes the same question, unless `text` gives a new one.
        """
        charter = super().next_round(council, text).but(seats=self.rules.chosen, options={})
        same = self.rules.level != "FULL" and not text
        return charter.but(question=council.charter.question) if same else charter

    def hear(self, council: Council, entry: Entry) -> None:
        """Tell an operator who posts after the framing is fixed that no advisor will see it.

        The framing is the objective and its evidence. It is fixed once it has a `context_hash`.
        """
        if self.rules.panel.context_hash and entry.kind in ("reply", "correction", "file"):
            council.note(
                "That was not used: the advisors work from the locked framing alone. "
                "Once the decision is in, *Continue* opens a round that has it."
            )

    def may_retry(self, member: Member) -> bool:
        """Whether a retry could matter.

        An advisor's cannot once the chairman has begun to decide.
        """
        return not (self.rules.panel.deciding and member.votes)


class ForgePresentation(Presentation[Forge]):
    def final_actions(self, usual: list[Action]) -> list[Action]:
        """Return a finished Forge's buttons, given the `usual` ones, with Continue first.

        After a full council, the transcript's button is named for what it holds. If only one
        advisor sat, Continue gives way to a button that convenes all five. If none sat, that is the
        only button.
        """
        if self.rules.level == "FULL":
            renamed = buttons.TRANSCRIPT.but(label="Advice and reviews")
            return [renamed if action is buttons.TRANSCRIPT else action for action in usual]
        return [FULL_COUNCIL] if self.rules.level == "NONE" else [FULL_COUNCIL, *usual[1:]]

    def stage(self, council: Council) -> str:
        """Say on the card how many have advised and reviewed, or that the decision has begun."""
        panel = self.rules.panel
        if panel.deciding or self.rules.level != "FULL":
            return "decision" if panel.deciding else "one second opinion"
        return f"{len(panel.advice)} of {len(ROLES)} advised, {len(panel.reviews)} reviewed"

    def doing(self, council: Council, member: Member) -> str:
        """Give an advisor's choice and the start of its recommendation, for the card."""
        advice = self.rules.panel.advised(council).get(member.label)
        if not advice:
            return "waiting"
        what = f"advises {choices.in_words(advice.choice)}".strip()
        return f"{what}: {gist(advice.data['recommendation'], 100)}"

    def message(self, council: Council, entry: Entry) -> Message | None:
        """Post only the bot's own notes. Advice and reviews are kept for the transcript."""
        is_note = entry.author == CODE
        return as_message(council, entry).but(actions=(buttons.CONTINUE,)) if is_note else None

    def in_transcript(self, council: Council, entry: Entry) -> Message:
        """Show advice or a review with each anonymous letter replaced by the advisor's role."""
        return as_message(council, entry).but(text=self.rules.panel.with_roles(council, entry.text))

    def document(self, council: Council) -> Json:
        """Add to the council's JSON how much of a council sat, and Forge's record if it has one.

        `trigger` is FULL, LIGHT or NONE, as the operator's ratings of impact and uncertainty
        decided.
        """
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
