"""A server warns the admins of money that was spent where Slack could not be reached."""

from testkit import scripts
from testkit.harness import harness


async def test_the_admins_hear_of_what_a_terminal_spent(installation, slack, models, variables):
    admin = slack.person("admin")
    models.script = scripts.agreeable
    capped = {"COUNCIL_ADMINS": admin.id, "COUNCIL_MONTHLY_USD": "100"}
    async with harness(variables | capped) as terminal:
        await terminal.councils.spend("default", 79.9999)
        council = await terminal.ask()
    assert council.charter.address.front == "terminal"

    await installation.start(**capped)
    warning = await admin.told("The monthly cap is $100, and $80")
    assert admin.direct.from_bot == [warning]
