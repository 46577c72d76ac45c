"""Tasks in HiddenBench's format, and how a seat's words are matched against them."""

import re
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from bot import resources
from bot.council.refusal import Refused
from bot.council.text.wording import bullets

PRIVATE = "You alone have been told this:"
SHARE_OF_WORDS = 0.7


def _words(text):
    return {word[:6] for word in re.findall(r"\w{4,}|\d+", text.casefold())}


class Task(BaseModel):
    description: str
    shared_information: list[str]
    hidden_information: list[str] = Field(min_length=2, max_length=8)
    possible_answers: list[str] = Field(min_length=2)
    correct_answer: str

    @model_validator(mode="after")
    def _has_its_answer(self):
        if self.correct_answer not in self.possible_answers:
            raise ValueError("correct_answer is not one of possible_answers")
        return self

    @property
    def situation(self):
        return (
            f"{self.description}\n\nEveryone knows:\n{bullets(self.shared_information)}\n\n"
            f"Choose one of:\n{bullets(self.possible_answers)}"
        )

    @property
    def question(self):
        how = 'The outcome must start with "Answer:" and the choice, as it is written here.'
        return f"{self.situation}\n\n{how}"

    def choice_in(self, text):
        """The option named first after "Answer:", or else the only one that is named at all."""
        _, marked, after = text.casefold().partition("answer:")
        text = after if marked else text.casefold()
        found = {}
        for option in self.possible_answers:
            name = re.escape(option.partition(" (")[0].casefold())
            if match := re.search(rf"(?<!\w){name}(?!\w)", text):
                found[option] = (match.start(), -len(option))
        return min(found, key=found.get) if found and (marked or len(found) == 1) else None

    def states(self, text, fact):
        """Whether a text has most of the words that only this fact brings. Paraphrase can miss."""
        others = " ".join(other for other in self.hidden_information if other != fact)
        own = _words(fact) - _words(self.question) - _words(others)
        if not own:  # Such as rows of Y and N: only the whole text tells it from the others.
            return " ".join(fact.split()) in " ".join(text.split())
        if len(own) < 3:
            own = _words(fact)
        return len(own & _words(text)) >= SHARE_OF_WORDS * len(own)


def read(path: Path):
    try:
        tasks = TypeAdapter(list[Task]).validate_json(resources.as_text(path.read_bytes()))
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise Refused(
            f"{path} is not in HiddenBench's format. At {where}: {first['msg']}."
        ) from None
    if not tasks:
        raise Refused(f"{path} has no tasks.")
    return tasks
