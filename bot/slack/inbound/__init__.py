"""What Slack sends us, turned into commands to a council or into modals.

`listeners` routes each request. `convening`, `drafts` and `launch` open a council. `replies` takes
what is said in its place, `history` what was missed, and `buttons` what is pressed.

A button proves nothing, since it may be old or pressed by anyone who sees it. So each request is
checked against the council as it stands, and against `access`. A listener refuses by raising
`Refused`, whose message is shown to that person alone.
"""
