"""The rules of a council: what may happen in one, and what people are shown of it.

A council is an append-only log of events. The engine turns a command into new events, and the state
is a fold over them. Each folder imports only from those below it:

- `display` describes the card and the messages, as data for a front to draw.
- `engine` decides commands, and holds the guarantees that no protocol can opt out of.
- `protocols` holds the kinds of council, such as the room and Forge.
- `rules` holds the interface that protocols implement, and the parts that they share.
- `model` holds the commands, the events and the state.
- `text` works on plain strings.

Nothing here does I/O, reads a clock, draws a random number, or knows of Slack or an SDK. Facts from
outside arrive inside commands, so replaying a log always gives the same state.
"""
