"""Deletes councils that have been over for longer than the settings keep them."""

import logging
import time

from bot.runtime.commit import Committer
from bot.store import councils, decisions

logger = logging.getLogger(__name__)


async def delete_old(committer: Committer, days: int) -> None:
    for id in await committer.database.read(councils.over_since, time.time() - days * 86_400):
        try:
            await committer.database.write(decisions.delete_with_council, id)
        except councils.NoSuchCouncil:  # Another process was quicker.
            continue
        committer.forget(id)
        logger.info("deleted after %s days", days, extra={"council": id})
