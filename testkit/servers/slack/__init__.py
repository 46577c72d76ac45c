"""A strict Slack on a loopback port, and people to use it.

async with Slack() as slack:
    operator = slack.person("operator")
    channel = slack.channel("planning", operator)
    ...  # Start the bot with `slack.env`. For HTTP, set `slack.delivery.url` too.
    await operator.command(channel, "Should we move to Postgres?")
    await operator.submit({"Budget": "Quick"})
    await operator.click(await channel.shows("Lock objective"), "Lock objective")
    assert slack.violations == []
"""

from testkit.servers.slack.person import Person
from testkit.servers.slack.server import Slack
from testkit.servers.slack.workspace import BOT, Channel, Posted, until

__all__ = ["BOT", "Channel", "Person", "Posted", "Slack", "until"]
