"""Runs councils: stores their commands, drives their turns, and delivers their messages.

A front, which is Slack, the terminal or the MCP server, talks to `councils.Councils` alone. That
turns a request into a command, and `commit` decides and stores the command in one transaction. The
commit wakes the council's driver (`driving`), which starts the seats' turns that are now due. Each
turn submits commands of its own in the same way. Meanwhile `delivery` posts the messages that the
commits have queued. `serving` holds what only a long-lived process does: driving every
council that has work, catching up with Slack, and reminders.

Nothing that matters lives only in memory. A process can be killed between any two transactions, and
the next one goes on from the log.
"""
