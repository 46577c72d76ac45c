"""People's files: where they are, and fetching them."""

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from bot.council.charter import Upload
from bot.council.value import Json, Refused
from bot.runtime.place import NotSent
from bot.slack.client import Trouble, code, retry_after

FILE_HOSTS = {
    URL(f"https://{host}")
    for host in ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
}
SLOWEST = aiohttp.ClientTimeout(total=300, sock_read=30)
# Each reason follows the words "could not be read:".
NO_SCOPE = (
    "Slack sent its sign-in page and not the file. "
    "Give the app the scope files:read, and reinstall it"
)
DELETED = "it was deleted, or Slack no longer shows it. Send it again"


def upload_of(file: Json) -> Upload:
    """A file from another workspace arrives as only its id, which then stands for its address."""
    return Upload(
        name=file.get("name") or file.get("title") or file["id"],
        source=_address(file) or file["id"],
        size=file.get("size") or 0,
    )


async def download(
    client: AsyncWebClient, session: aiohttp.ClientSession, upload: Upload, limit: int
) -> bytes:
    try:
        if "/" not in upload.source:
            upload = upload_of((await client.files_info(file=upload.source))["file"])
        return await _fetch(client, session, upload, limit)
    except Trouble as error:
        if code(error) == "missing_scope":
            raise Refused(NO_SCOPE) from None
        if code(error) in ("file_not_found", "file_deleted", "access_denied"):
            raise Refused(DELETED) from None
        raise NotSent(retry_after(error) or 1) from None


async def _fetch(
    client: AsyncWebClient, session: aiohttp.ClientSession, upload: Upload, limit: int
) -> bytes:
    too_large = Refused(f"it is over the limit of {limit / 2**20:g} MB a file. Send a part of it")
    url = URL(upload.source)
    if not url.absolute:
        raise Refused(DELETED)
    if url.origin() not in {*FILE_HOSTS, URL(client.base_url).origin()}:
        raise Refused(f"it is kept at {url.host}, outside Slack. Send a copy of it")
    if upload.size > limit:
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
        if page and len(data) != upload.size:
            raise Refused(NO_SCOPE)
    return bytes(data)


def _address(file: Json) -> str:
    return str(file.get("url_private_download") or file.get("url_private") or "")
