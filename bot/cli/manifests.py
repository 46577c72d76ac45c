"""`council manifest`. It needs no settings, as it comes before there are any."""

import json
import re
from urllib.parse import quote

from bot import resources
from bot.cli.running import explained, say
from bot.council.model.value import Json
from bot.council.refusal import Refused

PATH = "/slack/events"
PLACEHOLDER = f"https://council.example.com{PATH}"
CREATE = "https://api.slack.com/apps?new_app=1&manifest_json="
_ADDRESS = re.compile(r"https://[\w-]+(\.[\w-]+)+(:\d+)?(/[\w.~%/-]*)?", re.ASCII)


def manifest(url: str | None = None) -> Json:
    """For Socket Mode, or for HTTP at this address."""
    text = (resources.MANIFESTS / f"{'socket' if url is None else 'http'}.json").read_text("utf-8")
    if url is not None:
        if not _ADDRESS.fullmatch(url):
            raise Refused(
                "--url must be a public HTTPS address with no query or password, "
                "like https://council.example.com. Leave it out for Socket Mode."
            )
        text = text.replace(PLACEHOLDER, url.rstrip("/").removesuffix(PATH) + PATH)
    return dict(json.loads(text))


def show(url: str | None) -> None:
    with explained():
        app = manifest(url)
    print(json.dumps(app, indent=2), flush=True)
    say("To create the app from this manifest, open:")
    say(CREATE + quote(json.dumps(app, separators=(",", ":")), safe=""))
