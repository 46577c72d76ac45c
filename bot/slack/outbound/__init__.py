"""Everything that Council asks of Slack.

`client` keeps all calls within Slack's rate limits, and explains their errors. `place` posts a
council's messages for the outbox, `notes` speaks to one person, `directory` looks up people and
channels, and `files` downloads.
"""
