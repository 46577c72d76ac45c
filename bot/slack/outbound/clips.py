"""Voice and video clips, as the transcripts that Slack makes of them."""

import re
from html import unescape

from bot.council.model.value import Json
from bot.council.refusal import Refused

HEADING = "[Slack's automatic transcript of a clip. It may have misheard names and numbers.]"
CUT_SHORT = "[This is only its start. Slack did not give the rest.]"
# Each reason follows the words "could not be read:".
NO_TRANSCRIPT = (
    "Slack has no transcript of the clip. Have Slack generate one and share the clip again, "
    "or type what matters"
)
UNFINISHED = "Slack is still transcribing the clip. Share it again when its transcript shows"
CUE = re.compile(r"-->.*\n((?:.+\n?)+)")
CUE_MARKUP = re.compile(r"<[^<>]*>|^- ", re.MULTILINE)


def is_clip(file: Json) -> bool:
    return bool(file.get("transcription")) or file.get("subtype") in ("slack_audio", "slack_video")


def is_being_transcribed(file: Json) -> bool:
    return (file.get("transcription") or {}).get("status") == "processing"


def captions_url(file: Json) -> str:
    """Where the whole transcript is, if the file's description lacks some of it."""
    preview = _preview(file)
    is_whole = preview.get("content") and not preview.get("has_more")
    return "" if is_whole else file.get("vtt") or ""


def transcript(file: Json, captions: bytes) -> str:
    """`captions` is the WebVTT file, or empty."""
    cues = CUE.findall(captions.decode(errors="replace").replace("\r\n", "\n"))
    lines = [" ".join(unescape(CUE_MARKUP.sub("", cue)).split()) for cue in cues]
    if not any(lines):
        preview = _preview(file)
        if not preview.get("content"):
            raise Refused(NO_TRANSCRIPT)
        lines = [preview["content"], *([CUT_SHORT] if preview.get("has_more") else [])]
    return "\n".join([HEADING, *lines])


def _preview(file: Json) -> Json:
    return (file.get("transcription") or {}).get("preview") or {}
