"""What council.toml points to: front ends, and each scope's seats, folder and check command."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bot import resources
from bot.cli.doctor.check import Check
from bot.config import front_ends
from bot.config.catalogue import Catalogue, SeatChoice
from bot.config.settings import Settings
from bot.council import protocols
from bot.council.refusal import Refused
from bot.council.rules import roster
from bot.council.text.wording import dollars, listed


def settings_check(settings: Settings) -> Check:
    paths = (".env", settings.env.council_config or "council.toml")
    sources = ["the environment", *(path for path in paths if Path(path).is_file())]
    cap = dollars(settings.env.council_monthly_usd)
    return Check("settings", "ok", f"From {listed(sources)}. The monthly cap is {cap}")


def checks(settings: Settings) -> Iterator[Check]:
    try:
        found = front_ends.load(settings)
        protocols.offered(found)
        yield Check("front ends", "ok", listed(found))
    except Refused as refusal:
        yield Check("front ends", "fault", str(refusal))
    for name in scopes(settings):
        scope = settings.scope(name)
        yield _lineup(Catalogue(settings, name))
        if scope.folder:
            yield _folder(name, settings.path(scope.folder))
        if scope.work_order_check:
            yield _command(name, scope.work_order_check[0], settings)


def scopes(settings: Settings) -> list[str]:
    return [*dict.fromkeys(["default", *settings.file.scopes])]


def _lineup(catalogue: Catalogue) -> Check:
    name, lineup = f"scope {catalogue.scope}", catalogue.lineup()
    try:
        seats = [catalogue.seat(SeatChoice(name=seat)) for seat in lineup.seats]
        roster.arrange(seats, resources.personas())
    except Refused as refusal:
        return Check(name, "fault", f"{refusal} Change council.seats.")
    roles = f"facilitator {lineup.facilitator}; chairman {lineup.chairman}"
    return Check(name, "ok", f"Seats {listed(lineup.seats)}; {roles}")


def _folder(scope: str, path: Path) -> Check:
    name = f"scope {scope} folder"
    try:
        os.scandir(path).close()
    except OSError as error:
        fix = f"Create it, let this user read it, or change scopes.{scope}.folder."
        return Check(name, "fault", f"{path} cannot be listed: {error.strerror}. {fix}")
    return Check(name, "ok", str(path))


def _command(scope: str, program: str, settings: Settings) -> Check:
    """It is looked up as it would be when run, from council.toml's folder. It is not run."""
    name = f"scope {scope} check"
    wanted = str(settings.home / program) if os.sep in program else program
    if found := shutil.which(wanted, path=settings.variables.get("PATH", os.defpath)):
        return Check(name, "ok", found)
    fix = f"Install it, or change scopes.{scope}.work_order_check."
    return Check(name, "fault", f"{program} is not a program that can be run. {fix}")
