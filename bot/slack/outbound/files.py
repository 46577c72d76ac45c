"""Downloads the files that people attach. A voice or video clip is read as Slack's transcript.

The bot's token is sent only to Slack's own hosts. A refusal's reason is written to follow the words
"could not be read:".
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
from bot.slack.outbound.client import CALL_ERRORS, error_code, retry_after

FILE_HOSTS = {
    URL(f"https://{host}")
    for host in ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
}
DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_read=30)
TRANSCRIPT_WAITS = (1, 2, 4, 8, 15, 30, 30, 30)  # Seconds. A clip is posted before it has one.
SITE_PAGE = re.compile(rb"<(script|form)\b", re.IGNORECASE)  # A canvas has neither.
NO_SCOPE = (
    "Slack sent its sign-in page and not the file. "
    "Give the app the scope files:read, and reinstall it"
)
DELETED = "it was deleted, or Slack no longer shows it. Send it again"
TRANSCRIPT_HEADING = (
    "[Slack's automatic transcript of a clip. It may have misheard names and numbers.]"
)
CUT_SHORT = "[This is only its start. Slack did not give the rest.]"
NO_TRANSCRIPT = (
    "Slack has no transcript of the clip. Have Slack generate one and share the clip again, "
    "or type what matters"
)
STILL_TRANSCRIBING = (
    "Slack is still transcribing the clip. Share it again when its transcript shows"
)
CUE = re.compile(r"-->.*\n((?:.+\n?)+)")
CUE_MARKUP = re.compile(r"<[^<>]*>|^- ", re.MULTILINE)


def upload_of(file: Json) -> Upload:
    """Return the `Upload` by which a council can later download a file in a Slack message.

    Its source is a URL, or else the file's id, which means that Slack is asked about it when
    it is read. That is so for canvases, clips and files from another workspace.
    """
    name = file.get("name") or file.get("title") or file["id"]
    if _is_canvas(file):
        return Upload(name=f"{unescape(file.get('title') or name)}.html", source=file["id"])
    if _is_clip(file):
        return Upload(name=f"transcript of {name}.txt", source=file["id"])
    return Upload(name=name, source=_download_url(file) or file["id"], size=file.get("size") or 0)


async def download(
    client: AsyncWebClient, session: aiohttp.ClientSession, upload: Upload, limit: int
) -> bytes:
    """Return an upload's bytes, if there are no more than `limit`.

    Raises `Refused` if it cannot be read, and `NotSent` if a later try may work.
    """
    try:
        if "/" in upload.source:  # It is a URL, and not a file's id.
            return await _fetch(client, session, upload.source, upload.size, limit)
        file = await _file_info(client, upload.source)
        if _is_clip(file):
            return await _download_transcript(client, session, file, limit)
        size = None if _is_canvas(file) else file.get("size") or 0
        return await _fetch(client, session, _download_url(file), size, limit)
    except CALL_ERRORS as error:
        if error_code(error) == "missing_scope":
            raise Refused(NO_SCOPE) from None
        if error_code(error) in ("file_not_found", "file_deleted", "access_denied"):
            raise Refused(DELETED) from None
        raise NotSent(retry_after(error) or 1) from None


async def _file_info(client: AsyncWebClient, id: str) -> Json:
    """Return Slack's description of a file, waiting while a clip is still being transcribed."""
    for wait in (0, *TRANSCRIPT_WAITS):
        await asyncio.sleep(wait)
        file: Json = (await client.files_info(file=id))["file"]
        if not _is_being_transcribed(file):
            return file
    raise Refused(STILL_TRANSCRIBING)


async def _download_transcript(
    client: AsyncWebClient, session: aiohttp.ClientSession, file: Json, limit: int
) -> bytes:
    """Return a clip's transcript, or only its start if the rest cannot be fetched."""
    captions = b""
    if url := _captions_url(file):
        with suppress(Refused):  # Its start is still worth having.
            captions = await _fetch(client, session, url, size=0, limit=limit)
    return _transcript_text(file, captions).encode()


async def _fetch(
    client: AsyncWebClient,
    session: aiohttp.ClientSession,
    link: str,
    size: int | None,
    limit: int,
) -> bytes:
    """Download a file from one of Slack's hosts with the bot's token, up to `limit` bytes.

    Without the right scope Slack answers 200 with its sign-in page, which is told from a real HTML
    file by `size`. For a canvas that is None, since the size that Slack gives is not that of the
    page which it serves.
    """
    too_large = Refused(f"it is over the limit of {limit / 2**20:g} MB a file. Send a part of it")
    url = URL(link)
    if not url.absolute:
        raise Refused(DELETED)
    if url.origin() not in {*FILE_HOSTS, URL(client.base_url).origin()}:
        raise Refused(f"it is kept at {url.host}, outside Slack. Send a copy of it")
    if size and size > limit:
        raise too_large
    # aiohttp drops this header at a redirect to another host.
    headers = {"Authorization": f"Bearer {client.token}"}
    async with session.get(
        url, headers=headers, proxy=client.proxy, timeout=DOWNLOAD_TIMEOUT
    ) as response:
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
        is_page = response.content_type == "text/html" and not response.content_disposition
        if is_page and (SITE_PAGE.search(data) if size is None else len(data) != size):
            raise Refused(NO_SCOPE)
    return bytes(data)


def _is_canvas(file: Json) -> bool:
    """Whether a file is a canvas, Slack's own kind of document, which it also calls "quip"."""
    return file.get("filetype") in ("quip", "canvas")


def _download_url(file: Json) -> str:
    """Return the URL from which a file's bytes can be fetched with the bot's token, or ""."""
    return str(file.get("url_private_download") or file.get("url_private") or "")


def _is_clip(file: Json) -> bool:
    """Whether a file is a voice or video clip, which is read by way of Slack's transcript."""
    return bool(file.get("transcription")) or file.get("subtype") in ("slack_audio", "slack_video")


def _is_being_transcribed(file: Json) -> bool:
    """Whether Slack is still writing a clip's transcript, so that it is worth asking again."""
    return (file.get("transcription") or {}).get("status") == "processing"


def _captions_url(file: Json) -> str:
    """Return the URL of a clip's captions, which hold its whole transcript.

    It is "" if there are none, or if the preview in the file's description has every word already.
    """
    preview = _transcript_preview(file)
    is_whole = preview.get("content") and not preview.get("has_more")
    return "" if is_whole else file.get("vtt") or ""


def _transcript_text(file: Json, captions: bytes) -> str:
    """Return a clip's words under a heading that warns of mishearing.

    `captions` is its WebVTT file. If that is empty, the preview in the file's description is used.
    """
    cues = CUE.findall(captions.decode(errors="replace").replace("\r\n", "\n"))
    lines = [" ".join(unescape(CUE_MARKUP.sub("", cue)).split()) for cue in cues]
    if not any(lines):
        preview = _transcript_preview(file)
        if not preview.get("content"):
            raise Refused(NO_TRANSCRIPT)
        lines = [preview["content"], *([CUT_SHORT] if preview.get("has_more") else [])]
    return "\n".join([TRANSCRIPT_HEADING, *lines])


def _transcript_preview(file: Json) -> Json:
    """Return the start of a clip's transcript, as Slack puts it in the file's description, or {}.

    Its `content` has the words, and `has_more` says whether the clip goes on.
    """
    return (file.get("transcription") or {}).get("preview") or {}
