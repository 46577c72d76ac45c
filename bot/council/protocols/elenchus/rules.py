"""From phase to phase of an Elenchus, and its outcome."""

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
from bot.council.text.wording import count, inert, labelled


@dataclass
class Elenchus(Rules):
    inquiry: Inquiry

    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        return cls(Inquiry(FrontEnd.model_validate(charter.options["front_end"]))), charter

    def evolve(self, council: Council, event: ev.Event) -> None:
        self.inquiry.evolve(council, event)

    # From phase to phase.

    def settle(self, council: Council) -> None:
        inquiry = self.inquiry
        if inquiry.phase is None:
            self.go(council, "roster" if lenses.suggested(council) else "seats")
        all_in = inquiry.phase == "seats" and not self.due(council)
        if all_in and len(inquiry.now.contributions) >= MIN_SEATS:
            self.go(council, "chairman")
            if inquiry.now.plan.kind == "ask" and not inquiry.now.items:
                self.go(council, "answers")
        if inquiry.phase == "answers" and not inquiry.left:
            self._end_round(council)

    def go(self, council: Council, phase: Phase) -> None:
        council.record(Advanced(phase=phase, round=len(self.inquiry.rounds) + (phase == "seats")))

    def _end_round(self, council: Council) -> None:
        is_last = self.inquiry.now.number % len(self.inquiry.front_end.rounds) == 0
        self.go(council, "gate" if is_last else "seats")

    def due(self, council: Council) -> list[str]:
        inquiry = self.inquiry
        if inquiry.phase in ("chairman", "check", "closing"):
            return [inquiry.conversation(CHAIRMAN)]
        if inquiry.phase != "seats":
            return []
        reachable = [m.label for m in council.seated if not council.failure(m.label)]
        waited_for = [label for label in reachable if label not in inquiry.now.contributions]
        return [inquiry.conversation(label) for label in waited_for]

    def brief(self, council: Council, conversation: str) -> Brief:
        write = briefs.for_chairman if actor_of(conversation) == CHAIRMAN else briefs.for_seat
        return write(self.inquiry, council)

    # The models' answers.

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        inquiry, answer = self.inquiry, move.arguments
        if turn.actor != CHAIRMAN:
            self._contribute(council, turn, answer)
        elif inquiry.phase == "chairman" and inquiry.now.plan.kind == "ask":
            council.record(Clustered(groups=self._groups(council, answer)))
            self.go(council, "answers")
        else:
            council.record(ChairmanWrote(answer=answer))
            if inquiry.phase == "check":
                self._end_round(council)
            else:
                self.go(council, "check" if inquiry.phase == "chairman" else "closed")
        return "Recorded."

    def _contribute(self, council: Council, turn: Turn, answer: Json) -> None:
        is_test = self.inquiry.now.plan.kind == "test"
        kind: EntryKind = "finding" if is_test else "question"
        items = [council.say(turn, kind, pages.item_text(i), data=i) for i in answer["items"]]
        end = council.say(turn, "bottom_line", answer["bottom_line"]) if is_test else None
        council.record(Contributed(label=turn.actor, items=tuple(items), bottom_line=end))

    def _groups(self, council: Council, answer: Json) -> tuple[Group, ...]:
        """Every item exactly once, and every link under one number."""
        ids = briefs.item_ids(self.inquiry, council)
        proposed = [
            (each["category"], [ids[id] for id in each["items"]]) for each in answer["questions"]
        ]
        proposed += [("Not placed by the chairman", [seq]) for seq in ids.values()]
        groups: list[tuple[str, list[int]]] = []
        placed: set[int] = set()
        by_link: dict[str, list[int]] = {}
        for category, items in proposed:
            groups.append((category, []))
            for seq in items:
                if seq not in placed:
                    link = pages.same_page(str(council.entries[seq].data.get("link", "")))
                    (by_link.setdefault(link, groups[-1][1]) if link else groups[-1][1]).append(seq)
                    placed.add(seq)
        return tuple(Group(category=name, items=tuple(items)) for name, items in groups if items)

    # What the operator is asked for.

    def needs(self, council: Council) -> list[Need]:
        inquiry, actions = self.inquiry, tuple(pages.actions(council, self.inquiry))
        key = f"phase:{inquiry.since}"
        if inquiry.phase == "roster":
            lines = [
                f"**{name}, {lens}**: {what}" for name, lens, what in lenses.suggested(council)
            ]
            sections = view.sections({"Suggested lenses": lines})
            return [Need(key, "Approve the roster, or change it.", "Roster", sections, actions)]
        if inquiry.phase == "answers":
            sentence = (
                f"{count(len(inquiry.left), 'question')} to answer, the weightiest first. "
                "Reply by number, as in “3. …”. “I don't know” is an answer."
            )
            return [
                Need(
                    key,
                    sentence,
                    pages.stage(inquiry).capitalize(),
                    pages.questions(council, inquiry),
                    actions,
                    cause="Its questions need your answers.",
                )
            ]
        if inquiry.phase == "gate":
            sentence = "Take another round, or say that you are done. Only you can judge that."
            title = pages.stage(inquiry).capitalize()
            return [Need(key, sentence, title, pages.gate(council, inquiry), actions)]
        if inquiry.phase == "seats" and not self.due(council):
            return [buttons.too_few(council, "One seat is not a council.")]
        return []

    # The end.

    def outcome(self, council: Council) -> Outcome | None:
        return self._declared_done(council) if self.inquiry.phase == "closed" else None

    def _declared_done(self, council: Council) -> Outcome:
        inquiry, title = self.inquiry, self.inquiry.front_end.closing.title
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
        whole = [
            f"## {s.title}\n\n{s.text}" for s in (*left, *tests, *pages.answers(council, inquiry))
        ]
        text = f"{pages.marked(council, written)}\n\n{done}".strip()
        return Outcome(
            kind="declared_done",
            headline=title,
            text=text,
            sections=(*left, *pages.losses(inquiry)),
            documents={
                f"{'-'.join(title.lower().split())}.md": inert(
                    "\n\n".join([f"# {title}", text, *whole])
                )
            },
        )

    def cut_short(self, council: Council) -> Outcome:
        inquiry = self.inquiry
        return Outcome(
            kind="ended",
            headline="Ended unfinished",
            text="The operator had not declared it done, and the council gave no verdict.",
            sections=(
                *pages.answers(council, inquiry),
                *pages.what_is_left(council, inquiry),
                *pages.losses(inquiry),
            ),
        )
