"""How an Elenchus moves from phase to phase, what its models' answers do, and its outcome."""

from dataclasses import dataclass
from typing import Self

from bot.council.model import events as ev
from bot.council.model import view
from bot.council.model.charter import MIN_SEATS, Charter
from bot.council.model.commands import Move
from bot.council.model.entries import CHAIRMAN, EntryKind, Outcome
from bot.council.model.state import Council, Turn, actor_of
from bot.council.model.value import Json
from bot.council.protocols.elenchus import briefs, lenses, pages
from bot.council.protocols.elenchus.front_end import FrontEnd
from bot.council.protocols.elenchus.inquiry import (
    Advanced,
    ChairmanWrote,
    Clustered,
    Contributed,
    Group,
    Inquiry,
    Phase,
)
from bot.council.rules import buttons
from bot.council.rules.protocol import Brief, Need, Rules
from bot.council.text.wording import count, defuse_markdown, labelled


@dataclass
class Elenchus(Rules):
    """The rules of an Elenchus. All its state is in the `Inquiry`."""

    inquiry: Inquiry

    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        """Start an inquiry with the front end that the charter holds a copy of."""
        return cls(Inquiry(FrontEnd.model_validate(charter.options["front_end"]))), charter

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Pass the event to the inquiry, which holds all of the state."""
        self.inquiry.evolve(council, event)

    # From phase to phase.

    def settle(self, council: Council) -> None:
        """Move on from a phase whose work is done.

        An inquiry starts with the approval of a roster, if the facilitator suggested one. The
        chairman starts once no seat is awaited and at least two have contributed, and is skipped if
        they brought no questions to group. A round of questions ends once each has an answer.
        """
        inquiry = self.inquiry
        if inquiry.phase is None:
            self.advance(council, "roster" if lenses.suggested(council) else "seats")
        is_nobody_awaited = inquiry.phase == "seats" and not self.due(council)
        if is_nobody_awaited and len(inquiry.current.contributions) >= MIN_SEATS:
            self.advance(council, "chairman")
            if inquiry.current.plan.kind == "ask" and not inquiry.current.items:
                self.advance(council, "answers")
        if inquiry.phase == "answers" and not inquiry.left:
            self._end_round(council)

    def advance(self, council: Council, phase: Phase) -> None:
        """Record the move to a phase. Moving to `seats` starts the next round."""
        council.record(Advanced(phase=phase, round=len(self.inquiry.rounds) + (phase == "seats")))

    def _end_round(self, council: Council) -> None:
        """Start the next round or, after the last of the front end's cycle, go to the gate.

        At the gate the operator takes another cycle, or declares the inquiry done.
        """
        is_last = self.inquiry.current.number % len(self.inquiry.front_end.rounds) == 0
        self.advance(council, "gate" if is_last else "seats")

    def due(self, council: Council) -> list[str]:
        """Return the chairman in its phases, or else the seats that have yet to contribute."""
        inquiry = self.inquiry
        if inquiry.phase in ("chairman", "check", "closing"):
            return [inquiry.conversation(CHAIRMAN)]
        if inquiry.phase != "seats":
            return []
        reachable = [m.label for m in council.seated if not council.failure(m.label)]
        waited_for = [label for label in reachable if label not in inquiry.current.contributions]
        return [inquiry.conversation(label) for label in waited_for]

    def brief(self, council: Council, conversation: str) -> Brief:
        """Return the chairman's brief or a seat's, for the present phase."""
        write = briefs.for_chairman if actor_of(conversation) == CHAIRMAN else briefs.for_seat
        return write(self.inquiry, council)

    # The models' answers.

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Record a seat's questions or findings, or the chairman's answer and the next phase.

        In an ask round the chairman's groups become the questions for the operator. In a test round
        its synthesis goes to the `check` phase, where it revises that once, and the round then
        ends. Its closing document ends the inquiry.
        """
        inquiry = self.inquiry
        answer = move.arguments
        if turn.actor != CHAIRMAN:
            self._contribute(council, turn, answer)
        elif inquiry.phase == "chairman" and inquiry.current.plan.kind == "ask":
            council.record(Clustered(groups=self._repaired_groups(council, answer)))
            self.advance(council, "answers")
        else:
            council.record(ChairmanWrote(answer=answer))
            if inquiry.phase == "check":
                self._end_round(council)
            else:
                self.advance(council, "check" if inquiry.phase == "chairman" else "closed")
        return "Recorded."

    def _contribute(self, council: Council, turn: Turn, answer: Json) -> None:
        """Record each of a seat's questions or findings, and in a test round its bottom line."""
        is_test = self.inquiry.current.plan.kind == "test"
        kind: EntryKind = "finding" if is_test else "question"
        items = [council.say(turn, kind, pages.item_text(i), data=i) for i in answer["items"]]
        bottom_line = council.say(turn, "bottom_line", answer["bottom_line"]) if is_test else None
        council.record(Contributed(label=turn.actor, items=tuple(items), bottom_line=bottom_line))

    def _repaired_groups(self, council: Council, answer: Json) -> tuple[Group, ...]:
        """Return the chairman's groups of questions, repaired so that each item is in exactly one.

        An item is one seat's question. Those that the chairman left out get groups of their own, so
        that none is dropped. Items that give the same link go in one group.
        """
        ids = briefs.item_ids(self.inquiry, council)
        proposed = [(q["category"], [ids[id] for id in q["items"]]) for q in answer["questions"]]
        proposed += [("Not placed by the chairman", [seq]) for seq in ids.values()]
        groups: list[tuple[str, list[int]]] = []
        placed: set[int] = set()
        by_link: dict[str, list[int]] = {}
        for category, items in proposed:
            group: list[int] = []
            groups.append((category, group))
            for seq in items:
                if seq not in placed:
                    link = pages.canonical_link(str(council.entries[seq].data.get("link", "")))
                    home = by_link.setdefault(link, group) if link else group
                    home.append(seq)
                    placed.add(seq)
        return tuple(Group(category=name, items=tuple(items)) for name, items in groups if items)

    # What the operator is asked for.

    def needs(self, council: Council) -> list[Need]:
        """Ask the operator for what this phase waits on: the roster, answers, or word to go on.

        That last is asked at the `gate`, which follows a cycle of rounds. If the `seats` phase has
        nobody left to wait for, too few seats contributed, and one must be retried or replaced.
        """
        inquiry = self.inquiry
        actions = tuple(pages.actions(council, self.inquiry))
        key = f"phase:{inquiry.since}"
        if inquiry.phase == "roster":
            suggested = lenses.suggested(council)
            lines = [f"**{name}, {lens}**: {what}" for name, lens, what in suggested]
            sections = view.sections({"Suggested lenses": lines})
            return [Need(key, "Approve the roster, or change it.", "Roster", sections, actions)]
        if inquiry.phase == "answers":
            sentence = (
                f"{count(len(inquiry.left), 'question')} to answer, the weightiest first. "
                "Reply by number, as in “3. …”. “I don't know” is an answer."
            )
            title = pages.stage(inquiry).capitalize()
            cause = "Its questions need your answers."
            sections = pages.questions(council, inquiry)
            return [Need(key, sentence, title, sections, actions, cause=cause)]
        if inquiry.phase == "gate":
            sentence = "Take another round, or say that you are done. Only you can judge that."
            title = pages.stage(inquiry).capitalize()
            return [Need(key, sentence, title, pages.gate(council, inquiry), actions)]
        if inquiry.phase == "seats" and not self.due(council):
            return [buttons.too_few(council, "One seat is not a council.")]
        return []

    # The end.

    def outcome(self, council: Council) -> Outcome | None:
        """Return the outcome once the operator has declared the inquiry done, or else None."""
        return self._declared_done(council) if self.inquiry.phase == "closed" else None

    def _declared_done(self, council: Council) -> Outcome:
        """Return the outcome of an inquiry that the operator declared done.

        It has the chairman's closing text and what is still open, with the whole as a Markdown
        file.
        """
        inquiry = self.inquiry
        title = self.inquiry.front_end.closing.title
        parts = labelled(inquiry.closing or {})
        written = "\n\n".join(f"**{name}**\n{body}" for name, body in parts.items())
        done = (
            f"The operator declared it done after {count(len(inquiry.rounds), 'round')}. "
            "The council gave no verdict."
        )
        if not inquiry.closing:
            done += " It was ended before the chairman had summed up."
        left = pages.what_is_left(council, inquiry)
        tests = pages.synthesis(council, inquiry, inquiry.tested[-1]) if inquiry.tested else ()
        sections = (*left, *tests, *pages.answers(council, inquiry))
        whole = [f"## {section.title}\n\n{section.text}" for section in sections]
        text = f"{pages.mark_unverified(council, written)}\n\n{done}".strip()
        file_name = f"{'-'.join(title.lower().split())}.md"
        return Outcome(
            kind="declared_done",
            headline=title,
            text=text,
            sections=(*left, *pages.absences(inquiry)),
            documents={file_name: defuse_markdown("\n\n".join([f"# {title}", text, *whole]))},
        )

    def cut_short(self, council: Council) -> Outcome:
        """Return the answers so far and what is still open, with no verdict."""
        answers = pages.answers(council, self.inquiry)
        left = pages.what_is_left(council, self.inquiry)
        return Outcome(
            kind="ended",
            headline="Ended unfinished",
            text="The operator had not declared it done, and the council gave no verdict.",
            sections=(*answers, *left, *pages.absences(self.inquiry)),
        )
