"""A download's progress: the hub's own bar on a terminal, and elsewhere a line at each tenth."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub.utils.tqdm import tqdm


class DownloadProgress:
    def __init__(self, total: int, say: Callable[[str], None]) -> None:
        self._total, self._say = total, say
        self._finished = self._tenths = 0

    @contextmanager
    def file(self, size: int) -> Iterator[type[tqdm] | None]:
        """The `tqdm_class` for the next file."""

        def reached(done: int) -> None:
            self._reached(self._finished + min(done, size))

        # The hub may make two bars for a file, one for the network and one for the disk.
        class Lines(tqdm):
            def __init__(self, **options: Any) -> None:
                super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                self.n += n or 0
                reached(int(self.n))

        yield None if sys.stderr.isatty() else Lines
        self._finished += size

    def _reached(self, done: int) -> None:
        if (tenths := 10 * done // max(1, self._total)) > self._tenths:
            self._tenths = tenths
            self._say(f"Downloaded {tenths}0% of {self._total / 1e6:,.0f} MB.")
