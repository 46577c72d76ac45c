import pytest
import sqlalchemy as sa

from bot.council.model.charter import Upload
from bot.runtime import verify
from testkit import scripts as s


def holdout(seen):
    if s.label(seen) == "B" and s.revision(seen) and not s.is_blind(seen):
        return [s.stance(seen, "abstain")]
    return s.agreeable(seen)


def swap(table, old, new, where="TRUE"):
    return f"UPDATE {table} SET body = replace(body, '{old}', '{new}') WHERE {where}"


@pytest.mark.parametrize(
    ("script", "change", "fault"),
    [
        (
            s.agreeable,
            swap("events", "to Postgres", "to Oracle", "kind = 'Closed'"),
            "not the revision",
        ),
        (s.agreeable, swap("events", "to Postgres", "to Oracle"), "is not in its request"),
        (s.agreeable, swap("events", '"agree"', '"abstain"'), "do not allow the outcome"),
        (holdout, swap("events", '"abstain"', '"agree"'), "holds no agreement"),
        (s.agreeable, "DELETE FROM events WHERE seq = 9", "Event 9 is missing"),
        (s.agreeable, "DELETE FROM exchanges", "no stored response"),
        (s.agreeable, "UPDATE blobs SET data = substr(data, 2)", "does not match its hash"),
        (s.agreeable, "UPDATE councils SET status = 'ended'", "listed as ended"),
        (s.agreeable, "UPDATE events SET body = '{}' WHERE seq = 1", "cannot be replayed"),
    ],
    ids=lambda value: value[:22] if isinstance(value, str) else "",
)
async def test_a_changed_record_is_found_out(bot, models, script, change, fault):
    models.script, bot.board.files["F1"] = script, b"rows,40000"
    council = await bot.ask("opus,gpt", uploads=(Upload(name="sizes.csv", source="F1"),))
    await bot.councils.database.write(lambda db: db.execute(sa.text(change)))
    assert fault in " ".join(await bot.councils.database.read(verify.faults, council.id))


async def test_a_close_that_lost_the_rest_of_a_response_is_found_out(bot, models):
    def script(seen):
        if s.label(seen) == "B" and s.revision(seen):
            return [s.stance(seen, reason="first"), s.stance(seen, reason="second")]
        return s.agreeable(seen)

    models.script = script
    council = await bot.ask("opus,gpt")
    second = r"\", \"reason\"\: \"second"
    change = swap("exchanges", f"agree{second}", f"object{second}")
    await bot.councils.database.write(lambda db: db.execute(sa.text(change)))
    faults = await bot.councils.database.read(verify.faults, council.id)
    assert "B took its agreement back" in " ".join(faults)
