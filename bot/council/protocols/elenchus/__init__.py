"""Elenchus: blind rounds of questions and of attacks on the answers. Only the operator ends it.

This engine knows rounds, and nothing about building or studying: that is a `FrontEnd`.
"""

from dataclasses import dataclass
from typing import Self

from bot.council import controls, operators, view
from bot.council import events as ev
from bot.council.charter import MIN_SEATS, Charter
from bot.council.commands import Act, Move
from bot.council.entry import CHAIRMAN, CODE, Entry, Outcome
from bot.council.protocols.elenchus import briefs, lenses, numbered, pages
from bot.council.protocols.elenchus.front_end import FrontEnd
from bot.council.protocols.elenchus.inquiry import (
    Advanced,
    Answered,
    ChairmanWrote,
    Clustered,
    Contributed,
    Group,
    Inquiry,
    Phase,
)
from bot.council.rules import Brief, Need, Rules, spoken
from bot.council.state import Council, Member, Turn, actor_of
from bot.council.value import Json, Refused
from bot.council.view import Action, Field, Message, Section
from bot.council.wording import bullets, count, gist, inert, labelled, listed

AT_A_TIME = 5
APPROVE = Action(id="approve", label="Approve roster", style="primary")
REST_UNKNOWN = Action(id="dont_know", label="I don't know the rest")
ANOTHER_ROUND = Action(id="another_round", label="Another round", style="primary")
DONE = Action(id="done", label="I'm done")


@dataclass
class Elenchus(Rules):
    caps_turns = False
    needs_every_seat = False
    one_seat_a_tier = True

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
            self._go(council, "roster" if lenses.suggested(council) else "seats")
        all_in = inquiry.phase == "seats" and not self.due(council)
        if all_in and len(inquiry.now.contributions) >= MIN_SEATS:
            self._go(council, "chairman")
            if inquiry.now.plan.kind == "ask" and not inquiry.now.items:
                self._go(council, "answers")
        if inquiry.phase == "answers" and not inquiry.left:
            self._end_round(council)

    def _go(self, council: Council, phase: Phase) -> None:
        council.record(Advanced(phase=phase, round=len(self.inquiry.rounds) + (phase == "seats")))

    def _end_round(self, council: Council) -> None:
        is_last = self.inquiry.now.number % len(self.inquiry.front_end.rounds) == 0
        self._go(council, "gate" if is_last else "seats")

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

    def frame(self, council: Council, brief: Brief) -> Brief:
        return briefs.framing(self.inquiry, council, brief)

    # The models' answers.

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        inquiry, answer = self.inquiry, move.arguments
        if turn.actor != CHAIRMAN:
            self._contribute(council, turn, answer)
        elif inquiry.phase == "chairman" and inquiry.now.plan.kind == "ask":
            council.record(Clustered(groups=self._groups(council, answer)))
            self._go(council, "answers")
        else:
            council.record(ChairmanWrote(answer=answer))
            if inquiry.phase == "check":
                self._end_round(council)
            else:
                self._go(council, "check" if inquiry.phase == "chairman" else "closed")
        return "Recorded."

    def _contribute(self, council: Council, turn: Turn, answer: Json) -> None:
        is_test = self.inquiry.now.plan.kind == "test"
        kind = "finding" if is_test else "question"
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

    # The operator.

    def hear(self, council: Council, entry: Entry) -> None:
        inquiry = self.inquiry
        if entry.kind not in ("reply", "correction") or not entry.text.strip():
            return
        questions = inquiry.questions
        still_open = [number for number, question in questions.items() if question.is_open]
        # An edit must not undo what a later message answered.
        asked = still_open if entry.kind == "correction" else questions
        reading = numbered.read(entry.text, [q.number for q in inquiry.left], still_open, asked)
        whole = None if reading.stray else entry.seq
        for number, text in reading.answers.items():
            council.record(Answered(number=number, text=text, key=entry.key, entry=whole))
        notes = [self._receipt(list(reading.answers))] if reading.answers else []
        if changed := [f"Q{number}" for number in reading.answers if number not in still_open]:
            notes.append(f"That replaces what you had said to {listed(changed)}.")
        if reading.stray and inquiry.phase == "answers" and inquiry.left:
            notes.append(
                f"Which question does “{gist(reading.stray[0], 80)}” answer? Start with its "
                f"number, as in “{inquiry.left[0].number}. …”, or with a Q to change an "
                "answer that you gave. The seats will see it either way."
            )
        elif not reading.answers and inquiry.phase in ("gate", "roster"):
            choices = listed((f"*{action.label}*" for action in self.actions(council)), "or")
            notes.append(f"Noted for the seats. A reply moves nothing on: press {choices}.")
        if notes:
            council.note(" ".join(notes))

    def _receipt(self, numbers: list[int]) -> str:
        left = [f"Q{question.number}" for question in self.inquiry.left]
        then = f"Left: {listed(left)}." if left else "That is all of them."
        return f"Recorded {listed(f'Q{number}' for number in sorted(numbers))}. {then}"

    def actions(self, council: Council) -> list[Action]:
        inquiry = self.inquiry
        if inquiry.phase == "roster":
            return [
                APPROVE,
                Action(id="roster", label="Change roster", fields=(lenses.field(council),)),
            ]
        if inquiry.phase == "answers":
            fields = tuple(
                Field(
                    id=f"q{q.number}",
                    label=f"Q{q.number}. {q.words}",
                    kind="paragraph",
                    optional=True,
                )
                for q in inquiry.left[:AT_A_TIME]
            )
            return [
                Action(id="answer", label="Answer", fields=fields, style="primary"),
                REST_UNKNOWN,
            ]
        return [ANOTHER_ROUND, DONE] if inquiry.phase == "gate" else []

    def act(self, council: Council, act: Act) -> str:
        inquiry = self.inquiry
        if act.action != "answer" and act.seq is not None and act.seq < inquiry.since:
            raise Refused("That button belongs to an earlier round. Use the card.")
        match act.action:
            case "approve" | "roster":
                lines = lenses.typed(act.values.get("roster", "")) or lenses.suggested(council)
                council.record(ev.RosterChanged(seats=lenses.seats(council, lines)))
                self._go(council, "seats")
            case "answer":
                given = {n: act.values.get(f"q{n}", "").strip() for n in inquiry.questions}
                self._answer(council, act, {n: text for n, text in given.items() if text})
            case "dont_know":
                self._answer(council, act, {q.number: numbered.DONT_KNOW for q in inquiry.left})
            case _:
                self._go(council, "seats" if act.action == "another_round" else "closing")
        return ""

    def _answer(self, council: Council, act: Act, answers: dict[int, str]) -> None:
        if not answers:
            raise Refused("The form is empty. Answer at least one, if only with “I don't know”.")
        words = "\n".join(f"Q{number}: {text}" for number, text in answers.items())
        seq = operators.say(council, "answer", words, act.by.name)
        for number, text in answers.items():
            council.record(Answered(number=number, text=text, entry=seq))
        council.note(self._receipt(list(answers)))

    def end(self, council: Council) -> None:
        can_sum_up = not council.paused and council.usage.usd < council.budget.usd
        if self.inquiry.phase == "gate" and can_sum_up:
            self._go(council, "closing")
        elif self.inquiry.phase in ("gate", "closing"):
            council.dismiss_turns()
            self._go(council, "closed")
        else:
            self.stop(council)

    def needs(self, council: Council) -> list[Need]:
        inquiry, actions = self.inquiry, tuple(self.actions(council))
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
                    self.stage(council).capitalize(),
                    pages.questions(council, inquiry),
                    actions,
                )
            ]
        if inquiry.phase == "gate":
            sentence = "Take another round, or say that you are done. Only you can judge that."
            title = self.stage(council).capitalize()
            return [Need(key, sentence, title, pages.gate(council, inquiry), actions)]
        if inquiry.phase == "seats" and not self.due(council):
            return [controls.too_few(council, "One seat is not a council.")]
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

    # What people see.

    def stage(self, council: Council) -> str:
        if self.inquiry.phase in ("closing", "closed"):
            return self.inquiry.front_end.closing.title.lower()
        now = self.inquiry.now if self.inquiry.rounds else None
        return f"round {now.number}: {now.plan.title.lower()}" if now else "roster"

    def doing(self, council: Council, member: Member) -> str:
        has = self.inquiry.rounds and self.inquiry.now.contributions.get(member.label)
        if not has:
            return "waiting"
        return f"brought {count(len(has.items), 'finding' if has.bottom_line else 'question')}"

    def sections(self, council: Council) -> list[Section]:
        questions = self.inquiry.questions.values()
        left = [f"**Q{q.number}.** {gist(q.words, 100)}" for q in self.inquiry.left]
        unknown = listed(f"Q{question.number}" for question in questions if question.is_unknown)
        title = f"Left to answer: {len(left)} of {len(questions)}"
        return [*view.sections({title: bullets(left), "Open, as you don't know yet": unknown})]

    def message(self, council: Council, entry: Entry) -> Message | None:
        return spoken(council, entry) if entry.author == CODE else None

    def document(self, council: Council) -> Json:
        inquiry = self.inquiry
        gate = pages.gate(council, inquiry) if inquiry.phase == "gate" else ()
        return {
            "round": len(inquiry.rounds),
            "questions": [
                {
                    "number": q.number,
                    "text": pages.wordings(council, q),
                    "answer": q.answer,
                    "open": q.is_open,
                }
                for q in inquiry.questions.values()
            ],
            "gate": [section.model_dump() for section in gate],
        }
