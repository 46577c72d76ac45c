"""Reads the folders that define uses of the Elenchus engine: ours, and the team's own."""

import json
import tomllib
from pathlib import Path

from pydantic import ValidationError

from bot import resources
from bot.config.settings import Settings
from bot.council.model.value import Json
from bot.council.protocols.elenchus.front_end import Closing, FrontEnd, RoundPlan
from bot.council.refusal import Refused

MANIFEST = "front_end.toml"


def load(settings: Settings) -> dict[str, FrontEnd]:
    found = {path.parent.name: _read(path) for path in _manifests(resources.TEMPLATES)}
    if written := settings.file.council.front_ends:
        own = _manifests(settings.path(written))
        if not own:
            raise Refused(f"council.front_ends: no folder in {written} has a {MANIFEST}. Add one.")
        found |= {path.parent.name.lower(): _checked(path) for path in own}
    return found


def _manifests(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*/{MANIFEST}"))


def _read(manifest: Path, ours: bool = True) -> FrontEnd:
    def text(name: str) -> str:
        data = (manifest.parent / name).read_bytes()
        return data.decode() if ours else resources.as_text(data)

    def with_files(table: Json) -> Json:
        """The manifest names files, and a council keeps their contents."""
        files: Json = {key: text(table[key]) for key in ("frame", "task") if key in table}
        return table | files | {key: json.loads(text(table[key])) for key in {"answer"} & {*table}}

    table = with_files(tomllib.loads(text(MANIFEST)))
    rounds = [with_files(each) for each in table.get("rounds", [])]
    closing = with_files(table.get("closing", {}))
    return FrontEnd.model_validate(table | {"rounds": rounds, "closing": closing})


def _checked(manifest: Path) -> FrontEnd:
    import jinja2
    import jsonschema

    try:
        front_end = _read(manifest, ours=False)
        resources.templates().from_string(front_end.frame)
        parts: list[RoundPlan | Closing] = [*front_end.rounds, front_end.closing]
        for part in parts:
            resources.templates().from_string(part.task)
            jsonschema.Draft202012Validator.check_schema(part.answer)
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except OSError as error:
        fault = f"{error.filename} cannot be read: {error.strerror}"
    except (jinja2.TemplateSyntaxError, jsonschema.SchemaError) as error:
        fault = str(error.message)
    except (ValueError, TypeError, AttributeError, Refused) as error:
        fault = str(error)
    else:
        return front_end
    raise Refused(f"The front end {manifest.parent} is wrong: {fault.rstrip('.')}.")
