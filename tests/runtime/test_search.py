"""Full-text search, which must be the same on both databases."""

from tests import scripts

QUESTIONS = [
    "Should we migrate the invoices?",
    "Is C++ or the café's 100% NEAR(x) plan better?",
    "数据库 or something_else?",
]
FOUND = {
    "migrating invoice": [0],
    "INVOICES Migration": [0],
    "voic": [0],
    "migrating unicycle": [],
    "cafe": [1],
    "c++": [1],
    "100%": [1],
    "NEAR(x)": [1],
    "数据": [2],
    "g_e": [2],
    "%": [1],
    "_": [2],
    "invoices OR café": [],
    "NOT invoices": [],
    "question:invoices": [],
    '"invoices': [0],
    "-invoices": [0],
    "invoices & !(*) <-> \\ \0": [0],
    "'; DROP TABLE search; --": [],
}


async def test_any_form_of_a_word_is_found_and_nothing_typed_is_syntax(bot):
    ids = [(await bot.open(question=question)).id for question in QUESTIONS]
    found = {
        words: [ids.index(row.id) for row in await bot.councils.index.search(words)]
        for words in FOUND
    }
    assert found == FOUND


async def test_a_question_outranks_an_answer_and_a_deleted_council_is_gone(bot, models):
    models.script, search = scripts.agreeable, bot.councils.index.search
    asked, answered = await bot.open(question="Do we need Postgres?"), await bot.ask()
    assert [row.id for row in await search("postgres")] == [asked.id, answered.id]
    assert [row.sentence for row in await search("moving")] == ["Move to Postgres."]
    assert await search("postgres", within=["C1"]) == []
    await bot.councils.delete(answered.id)
    assert await search("moving") == await search("ove to") == []
