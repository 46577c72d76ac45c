"""Who advises, reviews and decides in Forge, and what comes of it.

Each task has a conversation of its own, named `A/advice`, `A/review` or `chairman/decision`, so a
reviewer does not remember its own advice. Forge goes on without failed advisors while a quorum is
left, and its record then says that it is incomplete.
"""

from dataclasses import dataclass, field, replace
from functools import partial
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
from bot.council.rules import buttons, roster
from bot.council.rules.protocol import Brief, Need, Rules, one_shot
from bot.council.text.wording import bullets, count, listed

Level = Literal["FULL", "LIGHT", "NONE"]
RATINGS = ("impact", "uncertainty")
REASONS = "Reasons for the decision"
OWN_WORDS = "Each advisor's own words, as the others ranked them"
ADVICE = schema.record(
    recommendation=schema.text(),
    reasons=schema.texts(5),
    risks=schema.texts(5),
    what_would_change_my_mind=schema.text(required=False),
)


def level_for(impact: str | None, uncertainty: str | None) -> Level:
    """Return how much council a decision is worth: a full one, one opinion, or none.

    Each of the operator's ratings is "high", "low" or missing. With no rating at all, they have
    simply asked for a full council.
    """
    if not (impact or uncertainty) or impact == uncertainty == "high":
        return "FULL"
    return "LIGHT" if "high" in (impact, uncertainty) else "NONE"


@dataclass
class Forge(Rules):
    """The rules of a Forge council."""

    level: Level
    chosen: tuple[Seat, ...]  # The seats as the operator chose them, before they were given roles.
    panel: Panel = field(default_factory=Panel)

    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        """Choose how many advisors sit from the operator's ratings, and give each role a seat.

        If there are fewer seats than roles, they are used again. A lone advisor is the Contrarian
        if the impact is high, and First Principles if the uncertainty is. A role takes the place of
        a stock persona, but one that a person wrote is kept.
        """
        impact, uncertainty = map(charter.options.get, RATINGS)
        level = level_for(impact, uncertainty)
        if len(charter.seats) > len(ROLES):
            raise Refused(f"Forge has {len(ROLES)} advisors, so choose at most {len(ROLES)} seats.")
        roles = {"FULL": ROLES, "LIGHT": ROLES[:1] if impact == "high" else ROLES[1:2], "NONE": ()}
        advisors: list[Seat] = []
        for role, seat in zip(roles[level], cycle(charter.seats)):
            persona = seat.persona if charter.has_custom_persona(seat) else ""
            advisors.append(roster.with_unique_name(seat.but(lens=role, persona=persona), advisors))
        return cls(level, charter.seats), charter.but(seats=tuple(advisors))

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Pass the event to the panel, which holds all of Forge's state that changes."""
        self.panel.evolve(council, event)

    def settle(self, council: Council) -> None:
        """Fix and hash the advisors' evidence, once the objective is locked and files are read.

        Replies that the facilitator's draft `covers` are left out. It has restated them neutrally,
        and they would bring the operator's slant back in.
        """
        if self.panel.context_hash or council.reading:
            return
        assert council.objective is not None
        draft = council.entries.get(council.objective.draft or 0)
        covered = draft.data["covers"] if draft else 0
        evidence = tuple(
            seq
            for seq in sorted(council.operator_entries)
            if council.entries[seq].kind in ("evidence", "file", "unreadable") or seq > covered
        )
        council.record(Framed(entries=evidence, context_hash=context_hash(council, evidence)))

    # Who works.

    def due(self, council: Council) -> list[str]:
        """Return the advice and the reviews that can be written now or, after those, the decision.

        Nothing is due until the evidence is fixed and hashed, or once the record is written. A
        review waits for all the other advice, and not for the reviewer's own. With fewer advisors
        than a quorum, nothing follows the advice.
        """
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
        ready = [label for label in alive if set(writing) <= {label} and label not in panel.reviews]
        wanted += [f"{k}/review" for k in ready if f"{k}/review" not in council.failures]
        return wanted if wanted or council.running else [f"{CHAIRMAN}/decision"]

    def needs(self, council: Council) -> list[Need]:
        """Ask the operator to retry or replace an advisor, if too few are left to go on."""
        if council.running or self.due(council) or self.outcome(council) or council.reading:
            return []
        least = "A decision needs three advisors." if self.level == "FULL" else "It has no advisor."
        return [buttons.too_few(council, least)]

    def brief(self, council: Council, conversation: str) -> Brief:
        """Ask for advice, a review or the decision, as the conversation's name says.

        Reviewers and the chairman get the advice under letters, with its authors' names taken out.
        """
        label, _, task = conversation.partition("/")
        panel = self.panel
        letters = self.panel.letters(council)
        if task == "advice":
            facts: Json = {"role": panel.role(council, label), "alone": self.level == "LIGHT"}
            wanted = _with_a_choice(council, ADVICE)
            return one_shot("forge/advisor.md", "forge/advise.md", wanted, panel.evidence, facts)
        is_review = task == "review"
        seen = panel.shown[label] if is_review else sorted(panel.advice, key=letters.__getitem__)
        aliases = {panel.advice[other]: f"Advice {letters[other]}" for other in seen}
        shown_letters = [letters[other] for other in seen]
        if is_review:
            templates = ("forge/reviewer.md", "forge/review.md")
            wanted = _review_schema(shown_letters)
            facts = {"letters": shown_letters}
        else:
            aliases |= dict.fromkeys(panel.reviews.values(), "A review")
            templates = ("forge/chairman.md", "forge/decide.md")
            wanted = _with_a_choice(council, _decision_schema(shown_letters))
            facts = {"letters": shown_letters, "borda": panel.borda(council)}
        brief = one_shot(*templates, wanted, [*panel.evidence, *aliases], facts)
        reword = partial(panel.anonymous, council, for_review=is_review)
        return replace(brief, aliases=aliases, reword=reword, web_search=False)

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Record an advice or a review, or write the record from the chairman's decision."""
        answer = move.arguments
        task = turn.conversation.partition("/")[2]
        if task == "advice":
            ordered = {key: answer[key] for key in ADVICE["properties"]}
            choice = answer.get("choice", "")
            council.say(turn, "advice", as_prose(ordered), data=ordered, choice=choice)
        elif task == "review":
            ranking = answer["ranking"]
            if len(set(ranking)) < len(ranking):
                raise Refused(f"Rank each of {listed(sorted(answer['criticisms']))} exactly once.")
            against = bullets(f"Advice {k}: {answer['criticisms'][k]}" for k in ranking)
            text = f"Best first, with the strongest criticism:\n{against}"
            council.say(turn, "review", text, data=answer)
        elif self.panel.written:
            raise Refused(f"The record of {council.id} is written, and is never overwritten.")
        else:
            council.record(Recorded(record=self.panel.build_record(council, turn.id, answer)))
        return "Recorded."

    # The end.

    def outcome(self, council: Council) -> Outcome | None:
        """Return what the level calls for: no council, a second opinion, or the recorded decision.

        Return None while that is still to come.
        """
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
                sections=view.sections({"What this is": why, "Framing": _framing_caution(council)}),
            )
        return self._decision_outcome(council, self.panel.written) if self.panel.written else None

    def _decision_outcome(self, council: Council, written: record.Record) -> Outcome:
        """Return the outcome for a written record: the decision, the dissent and what is missing.

        Each advisor's recommendation follows, in the order of the reviewers' rankings. The
        anonymous letters are replaced with roles throughout, and the record is attached as JSON.
        """
        panel = self.panel
        verdict = written.verdict
        dissenters = {each.role for each in written.minority_report}
        headline = f"The chairman's decision, with {count(len(dissenters), 'dissent')} on record"
        all_with = "The chairman marked every advisor as with the decision. Their own words follow."
        letters = panel.letters(council)
        by_letter = {letters[label]: entry for label, entry in panel.advised(council).items()}
        ranked = []
        for letter, points in panel.borda(council).items():
            seat = council.author(by_letter[letter]).seat
            advice = by_letter[letter].data["recommendation"]
            ranked.append(f"**{seat.lens}** ({seat.name}; {count(points, 'point')}): {advice}")
        missing = [f"{m} gave no advice." for m in council.seats if m.label not in panel.advice]
        missing += [
            f"{council.members[label]} gave no review of all the other advice."
            for label in sorted(panel.advice.keys() - panel.full_reviewers())
        ]
        dissents = [f"**{d.role}**: {d.dissent}\n{d.reason}" for d in written.minority_report]
        parts: dict[str, str | list[str]] = {
            "Minority report": dissents or all_with,
            REASONS: verdict.reasons,
            "Still to test or measure": verdict.tests_to_run,
            OWN_WORDS: ranked,
            "Incomplete": missing,
            "Framing": _framing_caution(council),
        }
        return Outcome(
            kind="decision",
            headline=f"{headline} (INCOMPLETE)" if written.status == "INCOMPLETE" else headline,
            text=panel.with_roles(council, verdict.decision),
            choice=verdict.choice or "",
            sections=tuple(
                section.but(text=panel.with_roles(council, section.text))
                for section in view.sections(parts, details=[REASONS, OWN_WORDS])
            ),
            documents={f"record-{council.id}.json": written.model_dump_json(indent=2)},
        )

    def cut_short(self, council: Council) -> Outcome:
        """Return the advice so far, for a council that is ended before its decision."""
        given = [f"**{council.author(e)}**: {e.text}" for e in self.panel.advised(council).values()]
        return Outcome(
            kind="ended",
            headline="Ended before a decision",
            text="No decision was made, and no record was written.",
            sections=view.sections({"Advice so far": given}),
        )

    def lacks_support(self, council: Council) -> str:
        """Say why too few advisors back the outcome's choice, or return "" if a quorum does.

        The chairman is one model, so a program's gate wants more than its word.
        """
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
        """Check a replayed record against the stored calls and the framing's hash.

        It returns a sentence if the hash is not that of the objective and its evidence, and raises
        `Refused` if the record does not match the calls.
        """
        written = self.panel.written
        if not written or not council.objective:
            return []
        record.validated(written.model_dump(), self.panel.calls(council))
        same = written.context_hash == self.panel.context_hash and self.panel.framing_matches
        return [] if same else ["The record's context_hash is not that of the framing."]


def _framing_caution(council: Council) -> str:
    """Return a caution if the objective was locked in the operator's own words, or else "".

    No facilitator has made those neutral, so they may have swayed the advisors.
    """
    own_words = council.objective and council.objective.draft is None
    return "Not neutralised: it was locked in the operator's own words." if own_words else ""


def _with_a_choice(council: Council, answer: Json) -> Json:
    """Return an answer's schema with a required `choice` added, if the council has choices."""
    if not council.charter.choices:
        return answer
    choice = schema.one_of(council.charter.legal_choices)
    return schema.record(**answer["properties"], choice=choice)


def _review_schema(letters: list[str]) -> Json:
    """Return the schema of a review: a criticism of each lettered advice, and their ranking."""
    return schema.record(
        criticisms=schema.record(**dict.fromkeys(letters, schema.text())),
        ranking=schema.many(schema.one_of(letters), most=len(letters), least=len(letters)),
    )


def _decision_schema(letters: list[str]) -> Json:
    """Return the schema of the chairman's decision, which says on which side each advice stands."""
    advice = schema.one_of(letters)
    side = schema.record(advice=advice, side=schema.one_of(["with", "against"]))
    dissent = schema.record(advice=advice, dissent=schema.text(), reason=schema.text())
    return schema.record(
        decision=schema.text(),
        reasons=schema.texts(5),
        advisors=schema.many(side, most=len(letters)),
        minority_report=schema.many(dissent, most=len(letters)),
        tests_to_run=schema.texts(5),
    )
