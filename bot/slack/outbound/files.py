"""People's files: where they are, and fetching them.

Voice and video clips, as the transcripts that Slack makes of them.
"""

import asyncio
import re
from contextlib import suppress
from html import unescape

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from bot.council.model.charter import Upload
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.runtime.place import NotSent
from bot.slack.outbound.client import CALL_ERRORS, code, retry_after

FILE_HOSTS = {
    URL(f"https://{host}")
    for host in ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
}
SLOWEST = aiohttp.ClientTimeout(total=300, sock_read=30)
TRANSCRIPT_WAITS = (1, 2, 4, 8, 15, 30, 30, 30)  # Seconds. A clip is posted before it has one.
SITE_PAGE = re.compile(rb"<(script|form)\b", re.IGNORECASE)  # A canvas has neither.
# Each reason follows the words "could not be read:".
NO_SCOPE = (
    "Slack sent its sign-in page and not the file. "
    "Give the app the scope files:read, and reinstall it"
)
DELETED = "it was deleted, or Slack no longer shows it. Send it again"


def upload_of(file: Json) -> Upload:
    """An id in place of an address means: ask Slack about it when it is read.

    A file from another workspace arrives as no more than that.
    """
    name = file.get("name") or file.get("title") or file["id"]
    if _is_canvas(file):
        return Upload(name=f"{unescape(file.get('title') or name)}.html", source=file["id"])
    if _is_clip(file):
        return Upload(name=f"transcript of {name}.txt", source=file["id"])
    return Upload(name=name, source=_address(file) or file["id"], size=file.get("size") or 0)


async def download(
    client: AsyncWebClient, session: aiohttp.ClientSession, upload: Upload, limit: int
) -> bytes:
    try:
        if "/" in upload.source:
            return await _fetch(client, session, upload.source, upload.size, limit)
        file = await _described(client, upload.source)
        if _is_clip(file):
            return await _transcript(client, session, file, limit)
        size = None if _is_canvas(file) else file.get("size") or 0
        return await _fetch(client, session, _address(file), size, limit)
    except CALL_ERRORS as error:
        if code(error) == "missing_scope":
            raise Refused(NO_SCOPE) from None
        if code(error) in ("file_not_found", "file_deleted", "access_denied"):
            raise Refused(DELETED) from None
        raise NotSent(retry_after(error) or 1) from None


async def _described(client: AsyncWebClient, id: str) -> Json:
    for wait in (0, *TRANSCRIPT_WAITS):
        await asyncio.sleep(wait)
        file: Json = (await client.files_info(file=id))["file"]
        if not _is_being_transcribed(file):
            return file
    raise Refused(STILL_TRANSCRIBING)


async def _transcript(
    client: AsyncWebClient, session: aiohttp.ClientSession, file: Json, limit: int
) -> bytes:
    captions = b""
    if url := _captions_url(file):
        with suppress(Refused):  # Its start is still worth having.
            captions = await _fetch(client, session, url, 0, limit)
    return _transcript_text(file, captions).encode()


async def _fetch(
    client: AsyncWebClient,
    session: aiohttp.ClientSession,
    address: str,
    size: int | None,
    limit: int,
) -> bytes:
    """A canvas has no `size`: the one that Slack gives is not that of the page which it serves."""
    too_large = Refused(f"it is over the limit of {limit / 2**20:g} MB a file. Send a part of it")
    url = URL(address)
    if not url.absolute:
        raise Refused(DELETED)
    if url.origin() not in {*FILE_HOSTS, URL(client.base_url).origin()}:
        raise Refused(f"it is kept at {url.host}, outside Slack. Send a copy of it")
    if size and size > limit:
        raise too_large
    # aiohttp drops this header at a redirect to another host.
    headers = {"Authorization": f"Bearer {client.token}"}
    async with session.get(url, headers=headers, proxy=client.proxy, timeout=SLOWEST) as response:
        if response.status in (404, 410):
            raise Refused(DELETED)
        if response.status in (401, 403):
            raise Refused("it is in a conversation that Council is not in. Send it here")
        response.raise_for_status()
        data = bytearray()
        async for chunk in response.content.iter_any():
            data += chunk
            if len(data) > limit:
                raise too_large
        # A person's own HTML file has the size that Slack gave for it.
        page = response.content_type == "text/html" and not response.content_disposition
        if page and (SITE_PAGE.search(data) if size is None else len(data) != size):
            raise Refused(NO_SCOPE)
    return bytes(data)


def _is_canvas(file: Json) -> bool:
    return file.get("filetype") in ("quip", "canvas")


def _address(file: Json) -> str:
    return str(file.get("url_private_download") or file.get("url_private") or "")


TRANSCRIPT_HEADING = (
    "[Slack's automatic transcript of a clip. It may have misheard names and numbers.]"
)
CUT_SHORT = "[This is only its start. Slack did not give the rest.]"
# Each reason follows the words "could not be read:".
NO_TRANSCRIPT = (
    "Slack has no transcript of the clip. Have Slack generate one and share the clip again, "
    "or type what matters"
)
STILL_TRANSCRIBING = (
    "Slack is still transcribing the clip. Share it again when its transcript shows"
)
CUE = re.compile(r"-->.*\n((?:.+\n?)+)")
CUE_MARKUP = re.compile(r"<[^<>]*>|^- ", re.MULTILINE)


def _is_clip(file: Json) -> bool:
    return bool(file.get("transcription")) or file.get("subtype") in ("slack_audio", "slack_video")


def _is_being_transcribed(file: Json) -> bool:
    return (file.get("transcription") or {}).get("status") == "processing"


def _captions_url(file: Json) -> str:
    """Where the whole transcript is, if the file's description lacks some of it."""
    preview = _preview(file)
    is_whole = preview.get("content") and not preview.get("has_more")
    return "" if is_whole else file.get("vtt") or ""


def _transcript_text(file: Json, captions: bytes) -> str:
    """`captions` is the WebVTT file, or empty."""
    cues = CUE.findall(captions.decode(errors="replace").replace("\r\n", "\n"))
    lines = [" ".join(unescape(CUE_MARKUP.sub("", cue)).split()) for cue in cues]
    if not any(lines):
        preview = _preview(file)
        if not preview.get("content"):
            raise Refused(NO_TRANSCRIPT)
        lines = [preview["content"], *([CUT_SHORT] if preview.get("has_more") else [])]
    return "\n".join([TRANSCRIPT_HEADING, *lines])


def _preview(file: Json) -> Json:
    return (file.get("transcription") or {}).get("preview") or {}
