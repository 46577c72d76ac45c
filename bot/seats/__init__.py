"""One turn of one model: its prompt, its tool loop, and the proof of what it was sent.

`turn.take_turn` is the way in. For each call, `setup` asks the engine what the seat may see and do,
`conversation` and `prompt` write the request, and a provider streams the response. `tools` turn the
response's calls into results for the seat or moves for the engine, and `citing` checks their
citations. The response is then committed as one command.

This package decides no rule. It reaches the runtime only through `context.TurnContext`.
"""
