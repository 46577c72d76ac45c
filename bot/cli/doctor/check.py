"""What the doctor says of one thing."""

from typing import Literal, NamedTuple

ANSWER_SECONDS = 20

# `skipped`: not in use. `warning`: it works, at some risk. `fault`: a setting must be mended.
# `down`: a server did not answer, which may pass.
Status = Literal["ok", "skipped", "warning", "fault", "down"]


class Check(NamedTuple):
    name: str
    status: Status
    detail: str
