"""The HTML report: one file, with no script and nothing to fetch."""

import base64
import hashlib
from collections.abc import Sequence

from markupsafe import Markup

from bot import resources
from bot.council.model.state import Council
from bot.report import changes, contents, prose, timeline
from bot.store.log import Stored


def report(council: Council, log: Sequence[Stored]) -> str:
    style = (resources.TEMPLATES / "report" / "report.css").read_text("utf-8")
    # By its hash, so that the policy allows this style sheet and no other.
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    template = resources.templates().get_template("report/report.html")
    page = template.render(
        contents.of(council, log),
        policy=f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; "
        "form-action 'none'",
        style=Markup(style),
        timeline=timeline.of(council, log),
        changes=changes.of(council),
        prose=prose.as_html,
    )
    return page + "\n"
