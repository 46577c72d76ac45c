"""What the operator of an Elenchus reads. Whatever the chairman left out, code puts back.

What each phase of an Elenchus is called, and the buttons that it has.
"""

import re
from itertools import groupby

from bot.council.model import view
from bot.council.model.entries import Entry
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.model.view import Action, Field, Section
from bot.council.protocols.elenchus import lenses
from bot.council.protocols.elenchus.inquiry import Inquiry, InquiryQuestion, Round
from bot.council.text.wording import bullets, labelled, listed

_LINK = re.compile(r"https?://[^\s<>\"\])]*[^\s<>\"\]).,;:!?]")


def same_page(link: str) -> str:
    """One spelling for all the ways of writing a link."""
    link = re.sub(r"^https?://(www\.)?|#.*$|[?&]utm_\w+=[^&#]*", "", link.strip(), flags=re.I)
    host, slash, path = link.partition("/")
    return (host.lower() + slash + path).rstrip("/")


def marked(council: Council, text: str) -> str:
    returned = {same_page(link) for link in council.links}
    return _LINK.sub(
        lambda m: m[0] if same_page(m[0]) in returned else f"{m[0]} (unverified)", text
    )


def item_text(item: Json) -> str:
    """An item's `text`, and then whatever else its front end asked for."""
    if link := str(item.get("link") or "").strip():
        item = item | {"link": link if "://" in link or " " in link else f"https://{link}"}
    more = labelled({name: value for name, value in item.items() if name not in ("text", "claim")})
    first = f"On “{item['claim']}”: {item['text']}" if item.get("claim") else item["text"]
    return "\n".join([first, *(f"{name}: {value}" for name, value in more.items())])


def wordings(council: Council, question: InquiryQuestion) -> str:
    """Every item under this number, word for word, with each link given once."""
    texts, links = [], set()
    for item in (council.entries[seq].data for seq in question.items):
        link = same_page(str(item.get("link", "")))
        texts.append(item_text(item | {"link": ""} if link in links else item))
        links.add(link)
    return marked(council, "\nAlso put as: ".join(dict.fromkeys(texts)))


def questions(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    found = [
        Section(
            title=category,
            text="\n\n".join(f"**Q{q.number}.** {wordings(council, q)}" for q in group),
        )
        for category, group in groupby(inquiry.left, lambda question: question.category)
    ]
    unknown = [line(question) for question in inquiry.questions.values() if question.is_unknown]
    return (*found, *view.sections({"Still open": unknown, "Not heard": _absent(inquiry.now)}))


def line(question: InquiryQuestion) -> str:
    return f"**Q{question.number}.** {question.words}"


def _absent(round: Round) -> str:
    return f"{listed(round.absent)} did not answer in round {round.number}." if round.absent else ""


def gate(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    """The synthesis of every test round since the last gate, and what is left to learn."""
    recent = inquiry.rounds[-len(inquiry.front_end.rounds) :]
    found: list[Section] = []
    for round in recent:
        found += synthesis(council, inquiry, round) if round.synthesis else ()
    absent = " ".join(filter(None, map(_absent, recent)))
    return (*found, *what_is_left(council, inquiry), *view.sections({"Not heard": absent}))


def synthesis(council: Council, inquiry: Inquiry, round: Round) -> tuple[Section, ...]:
    written, findings = round.synthesis, inquiry.findings(council, round)

    def holders(point: Json) -> list[str]:
        return sorted({findings[id].author for id in point["findings"] if id in findings})

    def held(point: Json) -> str:
        return f"{point['text']} ({listed(holders(point)) or 'the chairman alone'})"

    def own_words(entry: Entry) -> str:
        return f"**{council.author(entry)}**: {entry.text}"

    splits = [
        f"**{split['topic']}**\n"
        + bullets(f"{held(each)} Wins when: {each['wins_when']}" for each in split["positions"])
        for split in written["dissent"]
    ]
    ends = [each.bottom_line for _, each in sorted(round.contributions.items())]
    # Who agrees is counted from the findings that are cited, and not taken from the chairman.
    shared = [point for point in written["agreements"] if len(holders(point)) > 1]
    return view.sections(
        {
            "Contradictions": [f"**{p['claim']}**: {held(p)}" for p in written["contradictions"]],
            "Where the seats split": splits,
            "Each seat's bottom line": [own_words(council.entries[seq]) for seq in ends if seq],
            "Where they agree": [held(point) for point in shared],
            "Other points": [held(point) for point in written["agreements"] if point not in shared],
            "Left out by the chairman": [
                own_words(findings[id]) for id in inquiry.uncited(council, round)
            ],
        }
    )


def what_is_left(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    unknown = {f"Q{q.number}": q for q in inquiry.questions.values() if q.is_open}
    steps = [
        f"**{step['claim']}**{'' if about == 'gap' else f' ({about})'}\n"
        f"   Source: {step['source']}\n   Learn: {step['learn']}"
        for step in (inquiry.tested[-1].synthesis["study_path"] if inquiry.tested else [])
        if (about := step["about"]) == "gap" or about in unknown
    ]
    for question in inquiry.without_a_step():
        item = council.entries[question.items[0]].data
        source = item.get("link") or item.get("source") or "none was suggested"
        steps.append(
            f"**{question.words}** (Q{question.number})\n   Source: {source}\n"
            "   Learn: what you would have to measure, or whom to ask, to answer it."
        )
    path = marked(council, "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1)))
    if path and not council.charter.web_search:
        path += "\n\nWeb search is off, so these sources come from a model's memory. Check them."
    return view.sections(
        {"Open questions": [*map(line, unknown.values())], "Study path": path},
        details=["Study path"],
    )


def answers(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    given = [
        f"**Q{q.number}.** {wordings(council, q)}\nYou said: {q.answer}"
        for q in inquiry.questions.values()
        if not q.is_open
    ]
    return view.sections({"Your answers": given}, details=["Your answers"])


def losses(inquiry: Inquiry) -> tuple[Section, ...]:
    return view.sections({"Not heard": [*filter(None, map(_absent, inquiry.rounds))]})


AT_A_TIME = 5
APPROVE = Action(id="approve", label="Approve roster", style="primary")
REST_UNKNOWN = Action(id="dont_know", label="I don't know the rest")
ANOTHER_ROUND = Action(id="another_round", label="Another round", style="primary")
DONE = Action(id="done", label="I'm done")


def actions(council: Council, inquiry: Inquiry) -> list[Action]:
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


def stage(inquiry: Inquiry) -> str:
    if inquiry.phase in ("closing", "closed"):
        return inquiry.front_end.closing.title.lower()
    now = inquiry.now if inquiry.rounds else None
    return f"round {now.number}: {now.plan.title.lower()}" if now else "roster"
