import pytest

from bot import evidence
from bot.config.settings import Limits
from bot.council.refusal import Refused
from bot.evidence import positions


async def extract(name, data, **limits):
    return await evidence.extract(name, data, Limits(**limits))


async def text_of(name, data, **limits):
    return (await extract(name, data, **limits)).text


def place(text, words):
    return positions.where(text, text[: text.index(words)].count("\n"))


async def reason(name, data, **limits):
    with pytest.raises(Refused) as refusal:
        await extract(name, data, **limits)
    return str(refusal.value)
