"""An error that nobody foresaw costs one seat, one file or one message, and no more."""

import sqlalchemy as sa

from bot.council import engine
from bot.council.model.charter import Upload
from bot.council.model.commands import Post
from testkit import scripts
from testkit.harness import OPERATOR, Board, harness


async def test_an_error_in_a_turn_fails_that_seat(bot, models):
    models.script = lambda seen: scripts.agreeable(seen) if scripts.is_blind(seen) else []
    council = await bot.ask("opus,gpt")
    damage = sa.text("UPDATE exchanges SET body = 'damaged' WHERE conversation = 'B'")
    await bot.councils.database.write(lambda db: db.execute(damage))
    await bot.councils.submit(council.id, Post(OPERATOR, "key", "Go on."))
    await bot.drivers.drive(council.id)
    council = await bot.councils.council(council.id)
    assert list(council.failures) == ["B"] and "error of its own" in engine.waiting_for(council)
    assert any("Go on." in seen.last for seen in models.seen if scripts.label(seen) == "A")


async def test_an_error_in_a_download_makes_the_file_unreadable(bot, models):
    models.script = scripts.agreeable
    council = await bot.ask(uploads=(Upload(name="plan.txt", source="not on the board", size=1),))
    assert council.outcome and "plan.txt could not be read" in models.seen[0].text


class Choking(Board):
    def __init__(self, words):
        super().__init__()
        self.words, self.tries = words, 0

    async def post(self, site, key, item):
        if self.words in getattr(item, "text", "\0"):
            self.tries += 1
            raise UnicodeError
        return await super().post(site, key, item)


async def test_an_error_in_one_message_is_owned_up_to_and_the_rest_follow(variables, models):
    models.script, board = scripts.agreeable, Choking("Opening of B")
    async with harness(variables, board) as bot:
        await bot.ask()
    texts = [message.text for message in board.messages]
    assert sum("keeps failing" in text for text in texts) == 1 and board.tries == 3
    assert {"Opening of A.", "Opening of C."} < set(texts) and board.messages[-1].is_outcome


async def test_an_error_in_every_message_drops_none(variables, models):
    def opens_only(seen):
        return scripts.agreeable(seen) if scripts.is_blind(seen) else []

    models.script, board = opens_only, Choking("e")
    async with harness(variables, board) as bot:
        council = await bot.ask()
        assert council.lost_place and "ran into an error" in board.told[0][1].text
        board.words = "nothing now"
        await bot.act(council, "resume")
    assert sum(message.text.startswith("Opening of") for message in board.messages) == 3
