"""Who advises, reviews and decides in Forge, and what comes of it.

Whether a decision is worth a council.
"""

from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Literal, Self

from bot.council.model import events as ev
from bot.council.model import schema, view
from bot.council.model.charter import Charter, Seat
from bot.council.model.commands import Move
from bot.council.model.entries import CHAIRMAN, Outcome
from bot.council.model.state import Council, Turn
from bot.council.model.value import Json
from bot.council.protocols.forge import record
from bot.council.protocols.forge.panel import ROLES, Framed, Panel, Recorded, as_prose, context_hash
from bot.council.refusal import Refused
from bot.council.rules import buttons, choices, roster
from bot.council.rules.protocol import Brief, Need, Rules, one_shot
from bot.council.text.wording import bullets, count, listed

Level = Literal["FULL", "LIGHT", "NONE"]


def trigger(explicit: bool, high_impact: bool, high_uncertainty: bool) -> Level:
    if explicit or (high_impact and high_uncertainty):
        return "FULL"
    return "LIGHT" if high_impact or high_uncertainty else "NONE"


RATINGS = ("impact", "uncertainty")
REASONS = "Reasons for the decision"
OWN_WORDS = "Each advisor's own words, as the others ranked them"
ADVICE = schema.record(
    recommendation=schema.text(),
    reasons=schema.texts(5),
    risks=schema.texts(5),
    what_would_change_my_mind=schema.text(required=False),
)


@dataclass
class Forge(Rules):
    level: Level
    chosen: tuple[Seat, ...]
    panel: Panel = field(default_factory=Panel)

    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        impact, uncertainty = map(charter.options.get, RATINGS)
        level = trigger(not impact and not uncertainty, impact == "high", uncertainty == "high")
        if len(charter.seats) > len(ROLES):
            raise Refused(f"Forge has {len(ROLES)} advisors, so choose at most {len(ROLES)} seats.")
        # One opinion is aimed at what is high: the cost of being wrong, or not knowing.
        roles = {"FULL": ROLES, "LIGHT": ROLES[:1] if impact == "high" else ROLES[1:2], "NONE": ()}
        advisors: list[Seat] = []
        for role, seat in zip(roles[level], cycle(charter.seats)):
            own = "" if seat.persona in charter.lenses.values() else seat.persona
            advisors.append(roster.named_apart(seat.but(lens=role, persona=own), advisors))
        return cls(level, charter.seats), charter.but(seats=tuple(advisors))

    def evolve(self, council: Council, event: ev.Event) -> None:
        self.panel.evolve(council, event)

    def settle(self, council: Council) -> None:
        if self.panel.context_hash or council.reading:
            return
        assert council.objective is not None
        draft = council.entries.get(council.objective.draft or 0)
        covered = draft.data["covers"] if draft else 0
        # Replies that the facilitator has restated would bring their leading words back in.
        evidence = tuple(
            seq
            for seq in sorted(council.operator_posts)
            if council.entries[seq].kind in ("evidence", "file", "unreadable") or seq > covered
        )
        council.record(Framed(entries=evidence, context_hash=context_hash(council, evidence)))

    # Who works.

    def due(self, council: Council) -> list[str]:
        panel = self.panel
        if not panel.context_hash or panel.written:
            return []
        if panel.deciding:
            return [f"{CHAIRMAN}/decision"]
        labels = [member.label for member in council.seats]
        alive = [label for label in labels if f"{label}/advice" not in council.failures]
        writing = [label for label in alive if label not in panel.advice]
        wanted = [f"{label}/advice" for label in writing]
        if len(alive) < record.QUORUM:
            return wanted
        # A review waits for the other four, and not for the reviewer's own advice.
        ready = [label for label in alive if set(writing) <= {label} and label not in panel.reviews]
        wanted += [name for label in ready if (name := f"{label}/review") not in council.failures]
        return wanted or ([] if council.running else [f"{CHAIRMAN}/decision"])

    def needs(self, council: Council) -> list[Need]:
        if council.running or self.due(council) or self.outcome(council) or council.reading:
            return []
        least = "A decision needs three advisors." if self.level == "FULL" else "It has no advisor."
        return [buttons.too_few(council, least)]

    def brief(self, council: Council, conversation: str) -> Brief:
        label, _, task = conversation.partition("/")
        panel, letters = self.panel, self.panel.letters(council)
        if task == "advice":
            facts: Json = {"role": panel.role(council, label), "alone": self.level == "LIGHT"}
            wanted = _with_a_choice(council, ADVICE)
            return one_shot("forge/advisor.md", "forge/advise.md", wanted, panel.evidence, facts)
        seen = (
            panel.shown[label]
            if task == "review"
            else sorted(panel.advice, key=letters.__getitem__)
        )
        aliases = {panel.advice[other]: f"Advice {letters[other]}" for other in seen}
        legal = [letters[other] for other in seen]
        if task == "review":
            system, status, wanted = "reviewer", "review", _review(legal)
            facts = {"letters": legal}
        else:
            aliases |= dict.fromkeys(panel.reviews.values(), "A review")
            system, status, wanted = "chairman", "decide", _with_a_choice(council, _decision(legal))
            facts = {"letters": legal, "borda": panel.borda(council)}
        shows = [*panel.evidence, *aliases]
        return replace(
            one_shot(f"forge/{system}.md", f"forge/{status}.md", wanted, shows, facts),
            aliases=aliases,
            reword=lambda entry: panel.anonymous(council, entry, for_review=task == "review"),
            web_search=False,
        )

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        answer, task = move.arguments, turn.conversation.partition("/")[2]
        if task == "advice":
            ordered = {key: answer[key] for key in ADVICE["properties"]}
            council.say(
                turn, "advice", as_prose(ordered), data=ordered, choice=answer.get("choice", "")
            )
        elif task == "review":
            ranking = answer["ranking"]
            if len(set(ranking)) < len(ranking):
                raise Refused(f"Rank each of {listed(sorted(answer['criticisms']))} exactly once.")
            against = bullets(f"Advice {k}: {answer['criticisms'][k]}" for k in ranking)
            council.say(
                turn, "review", f"Best first, with the strongest criticism:\n{against}", data=answer
            )
        elif self.panel.written:
            raise Refused(f"The record of {council.id} is written, and is never overwritten.")
        else:
            council.record(Recorded(record=self.panel.draw_up(council, turn.id, answer)))
        return "Recorded."

    # The end.

    def outcome(self, council: Council) -> Outcome | None:
        if self.level == "NONE":
            text = "You rated neither the impact nor the uncertainty as high. Decide it, and go on."
            return Outcome(kind="no_council_needed", headline="No council is needed", text=text)
        if self.level == "LIGHT" and self.panel.advice:
            (advice,) = self.panel.advised(council).values()
            why = (
                f"From {council.author(advice)} alone, with no review, "
                "as only one of impact and uncertainty is high."
            )
            return Outcome(
                kind="second_opinion",
                headline="One second opinion, not a council",
                text=advice.text,
                sections=view.sections({"What this is": why, "Framing": _framing(council)}),
            )
        return self._decided(council, self.panel.written) if self.panel.written else None

    def _decided(self, council: Council, written: record.Record) -> Outcome:
        panel, verdict = self.panel, written.verdict
        dissenters = {each.role for each in written.minority_report}
        headline = f"The chairman's decision, with {count(len(dissenters), 'dissent')} on record"
        none = "The chairman marked every advisor as with the decision. Their own words follow."
        by_letter = {
            panel.letters(council)[label]: entry for label, entry in panel.advised(council).items()
        }
        stood = [
            f"**{council.author(advice).seat.lens}** ({council.author(advice).seat.name}; "
            f"{count(points, 'point')}): {advice.data['recommendation']}"
            for letter, points in panel.borda(council).items()
            if (advice := by_letter[letter])
        ]
        missing = [f"{m} gave no advice." for m in council.seats if m.label not in panel.advice]
        missing += [
            f"{council.members[label]} gave no review of all the other advice."
            for label in sorted(panel.advice.keys() - panel.whole_reviews())
        ]
        parts: dict[str, str | list[str]] = {
            "Minority report": [
                f"**{each.role}**: {each.dissent}\n{each.reason}"
                for each in written.minority_report
            ]
            or none,
            REASONS: verdict.reasons,
            "Still to test or measure": verdict.tests_to_run,
            OWN_WORDS: stood,
            "Incomplete": missing,
            "Framing": _framing(council),
        }
        return Outcome(
            kind="decision",
            headline=f"{headline} (INCOMPLETE)" if written.status == "INCOMPLETE" else headline,
            text=panel.by_role(council, verdict.decision),
            choice=verdict.choice or "",
            sections=tuple(
                section.but(text=panel.by_role(council, section.text))
                for section in view.sections(parts, details=[REASONS, OWN_WORDS])
            ),
            documents={f"record-{council.id}.json": written.model_dump_json(indent=2)},
        )

    def cut_short(self, council: Council) -> Outcome:
        given = [f"**{council.author(e)}**: {e.text}" for e in self.panel.advised(council).values()]
        return Outcome(
            kind="ended",
            headline="Ended before a decision",
            text="No decision was made, and no record was written.",
            sections=view.sections({"Advice so far": given}),
        )

    def lacks_support(self, council: Council) -> str:
        """The chairman is one model, so a gate also wants most of the advisors on its choice."""
        assert council.outcome is not None
        advice = self.panel.advised(council).values()
        backers = sum(each.choice == council.outcome.choice for each in advice)
        if backers >= record.QUORUM:
            return ""
        return (
            f"That is the chairman's choice, and {backers} of the {record.ADVISORS} advisors "
            f"gave it. A gate needs {record.QUORUM}."
        )

    def audit(self, council: Council) -> list[str]:
        if not (written := self.panel.written) or not council.objective:
            return []
        record.validated(written.model_dump(), self.panel.calls(council))
        same = written.context_hash == self.panel.context_hash and self.panel.framing_matches
        return [] if same else ["The record's context_hash is not that of the framing."]


def _framing(council: Council) -> str:
    own_words = council.objective and council.objective.draft is None
    return "Not neutralised: it was locked in the operator's own words." if own_words else ""


def _with_a_choice(council: Council, answer: Json) -> Json:
    if not (legal := choices.legal(council.charter)):
        return answer
    return schema.record(**answer["properties"], choice=schema.one_of(legal))


def _review(letters: list[str]) -> Json:
    return schema.record(
        criticisms=schema.record(**dict.fromkeys(letters, schema.text())),
        ranking=schema.many(schema.one_of(letters), len(letters), len(letters)),
    )


def _decision(letters: list[str]) -> Json:
    advice = schema.one_of(letters)
    side = schema.record(advice=advice, side=schema.one_of(["with", "against"]))
    dissent = schema.record(advice=advice, dissent=schema.text(), reason=schema.text())
    return schema.record(
        decision=schema.text(),
        reasons=schema.texts(5),
        advisors=schema.many(side, len(letters)),
        minority_report=schema.many(dissent, len(letters)),
        tests_to_run=schema.texts(5),
    )
