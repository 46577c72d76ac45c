"""The Slack front: what people do in Slack becomes commands, and councils are drawn as Block Kit.

`server` receives requests, and `inbound` turns each into a command or a modal. `views` draws, and
`outbound` sends. `parsing` and `links` read messages. Every listener is given the `Workspace`.

- Slack wants each request acknowledged within three seconds, so slower work runs in the background.
- A request may come twice, late or out of order, so handling one again must change nothing.
- An aside, which is a message that starts with "aside:", never reaches a seat.
- Nothing is shown to a person who cannot see the channel that it came from, unless it is shared.
"""
