import pytest

from bot import evidence
from bot.config.file import Limits
from bot.council.value import Refused


async def extract(name, data, **limits):
    return await evidence.extract(name, data, Limits(**limits))


async def text_of(name, data, **limits):
    return (await extract(name, data, **limits)).text


async def reason(name, data, **limits):
    with pytest.raises(Refused) as refusal:
        await extract(name, data, **limits)
    return str(refusal.value)
