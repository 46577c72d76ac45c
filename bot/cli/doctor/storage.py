"""Whether the database opens, and whether it will last."""

from dataclasses import replace

from sqlalchemy.exc import SQLAlchemyError

from bot.cli.doctor.check import Check
from bot.config.file import ConfigFile
from bot.config.settings import Settings
from bot.council.refusal import Refused
from bot.runtime.councils import Councils


async def checks(settings: Settings, spent: float = 0) -> list[Check]:
    """`spent` is what the doctor's own calls cost, which counts towards the monthly caps."""
    try:
        # Without council.toml, so that a broken front end is not taken for the database's fault.
        councils = Councils(replace(settings, file=ConfigFile()))
    except Refused as refusal:
        return [Check("database", "fault", str(refusal))]
    try:
        await councils.spend("default", spent)
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        detail = f"It cannot be written: {cause}. Check its permissions, or DATABASE_URL."
        return [Check("database", "fault", detail)]
    finally:
        await councils.close()
    found = [Check("database", "ok", councils.serving.database_name())]
    if warning := councils.serving.disk_warning():
        found.append(Check("disk", "warning", warning))
    return found
