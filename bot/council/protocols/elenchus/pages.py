"""What the operator of an Elenchus reads, and the buttons of each phase.

The chairman groups and sums up, but cannot drop anything: whatever it left out, code puts back in
the seats' own words. Who agrees is counted from the findings that it cites, and a link that no web
search returned is marked as unverified.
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

AT_A_TIME = 5  # How many questions the form of answers holds.
APPROVE = Action(id="approve", label="Approve roster", style="primary")
REST_UNKNOWN = Action(id="dont_know", label="I don't know the rest")
ANOTHER_ROUND = Action(id="another_round", label="Another round", style="primary")
DONE = Action(id="done", label="I'm done")
_LINK = re.compile(r"https?://[^\s<>\"\])]*[^\s<>\"\]).,;:!?]")


def canonical_link(link: str) -> str:
    """Return one spelling for all the ways of writing a link, so that links can be compared.

    It drops the scheme, "www.", the fragment, tracking parameters and a final slash, and puts the
    host in lower case.
    """
    link = re.sub(r"^https?://(www\.)?|#.*$|[?&]utm_\w+=[^&#]*", "", link.strip(), flags=re.I)
    host, slash, path = link.partition("/")
    return (host.lower() + slash + path).rstrip("/")


def mark_unverified(council: Council, text: str) -> str:
    """Add "(unverified)" after each link that no web search returned, as a model may invent one."""
    known = {canonical_link(link) for link in council.links}
    return _LINK.sub(
        lambda m: m[0] if canonical_link(m[0]) in known else f"{m[0]} (unverified)", text
    )


def item_text(item: Json) -> str:
    """Write one of a seat's questions or findings as text for people.

    Its `text` comes first, after the `claim` that it attacks, if any. Each other field that the
    front end asked for gets a line. A link without a scheme gets "https://".
    """
    if link := str(item.get("link") or "").strip():
        item = item | {"link": link if "://" in link or " " in link else f"https://{link}"}
    more = labelled({name: value for name, value in item.items() if name not in ("text", "claim")})
    first = f"On “{item['claim']}”: {item['text']}" if item.get("claim") else item["text"]
    return "\n".join([first, *(f"{name}: {value}" for name, value in more.items())])


def wordings(council: Council, question: InquiryQuestion) -> str:
    """Return every seat's wording of a question, word for word, with each link given once.

    The chairman groups questions that ask the same under one number, and may not reword them.
    """
    texts = []
    links = set()
    for item in (council.entries[seq].data for seq in question.items):
        link = canonical_link(str(item.get("link", "")))
        texts.append(item_text(item | {"link": ""} if link in links else item))
        links.add(link)
    return mark_unverified(council, "\nAlso put as: ".join(dict.fromkeys(texts)))


def questions(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    """Return an ask round's page: the questions to answer by category, and what is still open."""
    found = []
    for category, group in groupby(inquiry.left, lambda question: question.category):
        text = "\n\n".join(f"**Q{q.number}.** {wordings(council, q)}" for q in group)
        found.append(Section(title=category, text=text))
    unknown = [line(question) for question in inquiry.questions.values() if question.is_unknown]
    return (
        *found,
        *view.sections({"Still open": unknown, "Not heard": _absence_note(inquiry.current)}),
    )


def line(question: InquiryQuestion) -> str:
    """Return a question as one line of Markdown, with its number."""
    return f"**Q{question.number}.** {question.words}"


def _absence_note(round: Round) -> str:
    """Say which seats brought nothing to a round, or return ""."""
    return f"{listed(round.absent)} did not answer in round {round.number}." if round.absent else ""


def gate(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    """Return the page that the operator reads after a cycle of rounds, to decide on another.

    It has the chairman's synthesis of each test round in the cycle, what is left to learn, and
    which seats were absent.
    """
    recent = inquiry.rounds[-len(inquiry.front_end.rounds) :]
    found: list[Section] = []
    for round in recent:
        found += synthesis(council, inquiry, round) if round.synthesis else ()
    absent = " ".join(filter(None, map(_absence_note, recent)))
    return (*found, *what_is_left(council, inquiry), *view.sections({"Not heard": absent}))


def synthesis(council: Council, inquiry: Inquiry, round: Round) -> tuple[Section, ...]:
    """Return the chairman's synthesis of a test round as sections, with what it left out.

    In a test round the seats attack the operator's answers. Who agrees is counted from the findings
    that the chairman cites, and not taken from its word, so a claim with fewer than two seats
    behind it is not listed as an agreement. A finding that it did not cite is printed in its seat's
    own words.
    """
    written = round.synthesis
    findings = inquiry.findings(council, round)

    def holders(claim: Json) -> list[str]:
        """Return the seats whose findings the chairman cites for one claim of its synthesis."""
        return sorted({findings[id].author for id in claim["findings"] if id in findings})

    def with_holders(claim: Json) -> str:
        """Return the text of a claim of the synthesis, followed by the seats that hold it."""
        return f"{claim['text']} ({listed(holders(claim)) or 'the chairman alone'})"

    def own_words(entry: Entry) -> str:
        """Return a seat's entry word for word, under the seat's name."""
        return f"**{council.author(entry)}**: {entry.text}"

    splits = [
        f"**{split['topic']}**\n"
        + bullets(
            f"{with_holders(each)} Wins when: {each['wins_when']}" for each in split["positions"]
        )
        for split in written["dissent"]
    ]
    bottom_lines = [each.bottom_line for _, each in sorted(round.contributions.items())]
    shared = [claim for claim in written["agreements"] if len(holders(claim)) > 1]
    left_out = [own_words(findings[id]) for id in inquiry.uncited(council, round)]
    parts = {
        "Contradictions": [
            f"**{p['claim']}**: {with_holders(p)}" for p in written["contradictions"]
        ],
        "Where the seats split": splits,
        "Each seat's bottom line": [own_words(council.entries[n]) for n in bottom_lines if n],
        "Where they agree": [with_holders(claim) for claim in shared],
        "Other points": [
            with_holders(claim) for claim in written["agreements"] if claim not in shared
        ],
        "Left out by the chairman": left_out,
    }
    return view.sections(parts)


def what_is_left(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    """Return sections on the open questions, and on the study path that would answer them.

    The study path is the chairman's latest list of what to learn. Each step is `about` a question,
    or about a "gap" in what the operator knows. Steps for questions answered since are dropped, and
    an open question with no step is given one.
    """
    unknown = {f"Q{q.number}": q for q in inquiry.questions.values() if q.is_open}
    steps = []
    for step in inquiry.tested[-1].synthesis["study_path"] if inquiry.tested else []:
        if step["about"] == "gap" or step["about"] in unknown:
            about = "" if step["about"] == "gap" else f" ({step['about']})"
            details = f"   Source: {step['source']}\n   Learn: {step['learn']}"
            steps.append(f"**{step['claim']}**{about}\n{details}")
    for question in inquiry.not_in_study_path():
        item = council.entries[question.items[0]].data
        source = item.get("link") or item.get("source") or "none was suggested"
        steps.append(
            f"**{question.words}** (Q{question.number})\n   Source: {source}\n"
            "   Learn: what you would have to measure, or whom to ask, to answer it."
        )
    path = mark_unverified(council, "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1)))
    if path and not council.charter.web_search:
        path += "\n\nWeb search is off, so these sources come from a model's memory. Check them."
    lines = [line(question) for question in unknown.values()]
    return view.sections({"Open questions": lines, "Study path": path}, details=["Study path"])


def answers(council: Council, inquiry: Inquiry) -> tuple[Section, ...]:
    """Return a section with each answered question and the operator's answer, if there are any."""
    given = [
        f"**Q{q.number}.** {wordings(council, q)}\nYou said: {q.answer}"
        for q in inquiry.questions.values()
        if not q.is_open
    ]
    return view.sections({"Your answers": given}, details=["Your answers"])


def absences(inquiry: Inquiry) -> tuple[Section, ...]:
    """Return a section that says which seats were not heard in which round, if any."""
    return view.sections({"Not heard": [*filter(None, map(_absence_note, inquiry.rounds))]})


def actions(council: Council, inquiry: Inquiry) -> list[Action]:
    """Return the buttons of the inquiry's present phase. A phase in which models work has none.

    The form of answers has only the next few questions. At the `gate`, which follows a cycle of
    rounds, the operator takes another or is done.
    """
    if inquiry.phase == "roster":
        change = Action(id="roster", label="Change roster", fields=(lenses.field(council),))
        return [APPROVE, change]
    if inquiry.phase == "answers":
        blank = Field(id="", label="", kind="paragraph", optional=True)
        asked = inquiry.left[:AT_A_TIME]
        fields = tuple(blank.but(id=f"q{q.number}", label=f"Q{q.number}. {q.words}") for q in asked)
        return [Action(id="answer", label="Answer", fields=fields, style="primary"), REST_UNKNOWN]
    return [ANOTHER_ROUND, DONE] if inquiry.phase == "gate" else []


def stage(inquiry: Inquiry) -> str:
    """Name the inquiry's present stage for people, such as "roster" or a round and its title."""
    if inquiry.phase in ("closing", "closed"):
        return inquiry.front_end.closing.title.lower()
    if not inquiry.rounds:
        return "roster"
    return f"round {inquiry.current.number}: {inquiry.current.plan.title.lower()}"
