"""Tells what a seat typed into a calculation or a lookup from what it got back.

A seat can print any claim, and a server can echo any query. Neither may then pass for a source, so
the numbers and words of the input are set against those of the result.
"""

import ast
import json
import re
from collections.abc import Iterator
from functools import lru_cache

from bot.council.model.entries import Entry
from bot.council.text import figures

# Arithmetic may use these with no source: days in a week, months in a year, bytes in a kilobyte.
PERIODS = (7, 12, 24, 52, 60, 365)
CONSTANTS = frozenset({0, 1, 2, 100, 1_000, 1_024, 3_600, 1e6, 1e9, *PERIODS})
WORDS_IN_A_PHRASE = 3


def is_bare_arithmetic(work: Entry) -> bool:
    """Whether the work is a calculation that read no file, and so knows only what was typed.

    Its result is a source only if the numbers that went into it have one.
    """
    return work.kind == "calculation" and not work.files


def operands(work: Entry) -> frozenset[float]:
    """Return the numbers that a calculation's code computes with.

    Indexes, and numbers inside printed words, are left out.
    """
    return _operands(work.input)


def without_typed_numbers(work: Entry) -> str:
    """Return the work's result, with each number that the seat typed into it blanked.

    What is left is what the work really found. A typed 4.6 blanks "4.6M" too.
    """
    return figures.without(work.text, _typed_numbers(work))


def is_echo(work: Entry, passage: str) -> bool:
    """Whether a passage of a calculation's or lookup's result only gives back what was typed.

    Such a passage is the seat's own claim, and cannot be cited as a source. Arithmetic that read no
    file must give a new number. Other work must give a new number or a new word, and a lookup must
    not repeat a whole phrase of its arguments.
    """
    typed = " ".join(_typed_texts(work))
    derived = figures.without(passage, _typed_numbers(work))
    has_new_number = bool(figures.numbers_in(derived).values)
    if is_bare_arithmetic(work):
        return not has_new_number
    if work.kind == "lookup":
        said = " ".join(_words(passage))
        phrases = [_words(text) for text in _typed_texts(work)]
        if any(len(words) >= WORDS_IN_A_PHRASE and " ".join(words) in said for words in phrases):
            return True
    # A single letter is no new word: it may be what is left of a blanked number.
    new_words = {word for word in _words(derived) if len(word) > 1} - set(_words(typed))
    return not has_new_number and not new_words


def _words(text: str) -> list[str]:
    """Return a text's words in lower case, without digits or punctuation."""
    return re.findall(r"[^\W\d_]+", text.casefold())


def _typed_texts(work: Entry) -> list[str]:
    """Return what the seat typed: a calculation's code, or each value of a lookup's arguments.

    In code, an escaped line break becomes a space, so that its "n" does not join the next word.
    """
    if work.kind != "lookup":
        return [work.input.replace("\\n", " ")]
    return list(_leaves(json.loads(work.input)))


def _leaves(value: object) -> Iterator[str]:
    """Yield each scalar inside a JSON value, as a string. Keys are left out."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield str(value)


def _typed_numbers(work: Entry) -> frozenset[float]:
    """Return every number that a seat typed into a calculation or a lookup.

    That includes those inside strings, which code could print as if it had found them.
    """
    if work.kind == "lookup":
        return figures.numbers_in(" ".join(_typed_texts(work))).values
    strings = " ".join(each for each in _literals(work.input) if isinstance(each, str))
    typed = operands(work) | figures.numbers_in(strings).values
    # Code that counts rows starts at 0 and adds 1, and may rightly find none or one.
    return typed - {0, 1} if work.files else typed


@lru_cache(maxsize=256)
def _operands(code: str) -> frozenset[float]:
    """Return the numbers that Python code computes with, even those written as strings.

    A string with no letters is a number, as in Decimal("4.6"). Any other is text to print.
    """
    found = set()
    for literal in _literals(code):
        if isinstance(literal, float):
            found.add(literal)
        elif not _words(literal):
            found |= set(map(float, re.findall(r"\d+(?:\.\d+)?", literal)))
    return frozenset(found)


@lru_cache(maxsize=256)
def _literals(code: str) -> tuple[float | str, ...]:
    """Return the numbers and strings that are written in Python code.

    Indexes, format specifications and the digits to round to are left out, since they claim
    nothing. If the code cannot be parsed here, every number in its text is returned.
    """
    try:
        nodes: list[ast.AST] = [ast.parse(code)]
    except (SyntaxError, ValueError, RecursionError):  # The sandbox knows newer syntax than we may.
        return tuple(figures.numbers_in(code.replace("_", "")).values)
    found: list[float | str] = []
    while nodes:
        match nodes.pop():
            case ast.Constant(value=bool()):
                pass
            case ast.Constant(value=int(number) | float(number)):
                found.append(float(min(number, 1e300)))
            case ast.Constant(value=str(text)):
                found.append(text)
            case ast.Subscript(value=value) | ast.FormattedValue(value=value):
                nodes.append(value)
            case ast.Call(func=ast.Name(id="round"), args=[value, *_]):
                nodes.append(value)
            case node:
                nodes += ast.iter_child_nodes(node)
    return tuple(found)
