"""Gets a local model's files onto disk. A model is a Hugging Face id or a folder.

The hub's library is an optional extra and slow to import, so each function imports what it needs.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

from bot.seats.exchange import ProviderError
from bot.seats.providers.failures import one_line

# Both are Apache 2.0 and ungated, and follow instructions.
DEFAULT_MODEL = "Qwen/Qwen3-1.7B"
FALLBACK_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_WEIGHTS = "*.safetensors"
_SETTINGS = ["*.json", "*.jinja"]
_SUBFOLDERS = "*/*"  # The same weights in other formats.


def require_extra() -> None:
    """Fail, saying what to install, unless the local model's optional packages are there."""
    if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
        reason = "the local model needs an extra. In Council's checkout: pip install '.[local]'"
        raise ProviderError(reason, "final")


def fetch(model: str, say: Callable[[str], None]) -> str:
    """Make sure that a model is on disk, and return the name of the one to use.

    This blocks while downloading, and gives lines of progress to `say`. If the hub does not serve
    the default model, the fallback is fetched and returned instead.
    """
    if not folder(model):
        try:
            files = listing(model)
        except ProviderError:
            if model != DEFAULT_MODEL:
                raise
            say(f"Hugging Face did not serve {model}; using the weaker {FALLBACK_MODEL}.")
            return fetch(FALLBACK_MODEL, say)
        say(f"Downloading {model} ({sum(files.values()) / 1e6:,.0f} MB), once.")
        download(model, files, say)
    return model


def folder(model: str) -> Path | None:
    """Return the folder that holds all of a model, or None. This never uses the network."""
    require_extra()
    if (path := Path(model).expanduser()).is_dir():
        return path

    from huggingface_hub import snapshot_download

    try:
        wanted = [_WEIGHTS, *_SETTINGS]
        cached = snapshot_download(
            model, allow_patterns=wanted, ignore_patterns=_SUBFOLDERS, local_files_only=True
        )
    except (OSError, ValueError):
        return None
    return Path(cached) if any(Path(cached).glob(_WEIGHTS)) else None


def parameters(model: str) -> int | None:
    """Return how many parameters a model has, or None if its weights are not on disk.

    Only each safetensors file's header is read, which gives the shapes of its tensors.
    """
    path = folder(model)
    count = 0
    for weights in path.glob(_WEIGHTS) if path else ():
        with weights.open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            if size > weights.stat().st_size:
                return None  # Not weights, but perhaps a Git LFS pointer to them.
            tensors = json.loads(file.read(size))
        count += sum(prod(tensor["shape"]) for tensor in tensors.values() if "shape" in tensor)
    return count or None


def listing(model: str) -> dict[str, int]:
    """Return the size in bytes of each of a model's weight files on the hub, by name."""
    from huggingface_hub import list_repo_tree
    from huggingface_hub.hf_api import RepoFile

    with _explained(model):
        files = [item for item in list_repo_tree(model) if isinstance(item, RepoFile)]
    weights = {file.path: file.size for file in files if Path(file.path).match(_WEIGHTS)}
    if not weights:
        raise ProviderError(f"{model} has no safetensors weights", "final")
    return weights


def download(model: str, weights: dict[str, int], say: Callable[[str], None]) -> Path:
    """Download a model's settings and weights, and return its folder.

    `weights` has the size of each file by its name. Where there is no terminal, `say` gets lines of
    progress.
    """
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars, tqdm

    total = sum(weights.values())
    finished = 0  # Bytes, in the files before the one that is being downloaded.
    tenths_said = 0

    class ProgressLines(tqdm):
        """Stands in for the hub's bar where there is no terminal, and says a line at each tenth.

        The hub may make two bars for a file, one for the network and one for the disk.
        """

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            """Count `n` more bytes, and say a line if the whole download passes another tenth."""
            nonlocal tenths_said
            self.n += n or 0
            tenths = 10 * (finished + min(int(self.n), size)) // max(1, total)
            if tenths > tenths_said:
                tenths_said = tenths
                say(f"Downloaded {tenths}0% of {total / 1e6:,.0f} MB.")

    with _explained(model):
        # First, as this records the full list of files, which shows up an interrupted download.
        with disable_progress_bars():
            path = snapshot_download(model, allow_patterns=_SETTINGS, ignore_patterns=_SUBFOLDERS)
        for name, size in weights.items():
            hf_hub_download(model, name, tqdm_class=None if sys.stderr.isatty() else ProgressLines)
            finished += size
    return Path(path)


@contextmanager
def _explained(model: str) -> Iterator[None]:
    """Turn a failure to get a model from the hub into a `ProviderError` of one line."""
    from httpx2 import HTTPError

    try:
        yield
    except (OSError, ValueError, HTTPError) as error:
        cause = one_line(str(error).strip().partition("\n")[0])
        reason = f"{model} is not a folder, and Hugging Face did not serve it: {cause}"
        raise ProviderError(reason, "final") from None
