"""The only code that touches a scope's folder.

A path is opened a name at a time, each relative to the last and never through a link. So there is
no moment between a check and an open in which something could be swapped for a way out.
"""

import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.council.value import Refused

FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


@dataclass(frozen=True)
class Node:
    path: PurePosixPath
    is_folder: bool
    size: int
    version: tuple[int, ...]  # Differs between files, and after any change to one.

    @property
    def name(self) -> str:
        """The path, fit for a prompt even if it is not in UTF-8."""
        return str(self.path).encode(errors="replace").decode()


@dataclass(frozen=True)
class Tree:
    root: Path

    def find(self, written: str) -> Node:
        path = PurePosixPath(written)
        with self._open(path) as descriptor:
            return _node(path, os.fstat(descriptor))

    def read(self, file: Node, most: int) -> bytes:
        with self._open(file.path) as descriptor, open(descriptor, "rb", closefd=False) as stream:
            return stream.read(most)

    def children(self, folder: Node) -> Iterator[Node]:
        with self._open(folder.path) as descriptor, os.scandir(descriptor) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:  # Deleted just now.
                    continue
                if _is_served(entry.name, status):
                    yield _node(folder.path / entry.name, status)

    def walk(self, closed: list[Node]) -> Iterator[Node]:
        """Everything, nearest first. Folders that cannot be opened are added to `closed`."""
        folders = deque([self.find(".")])
        while folders:
            folder = folders.popleft()
            try:
                for child in self.children(folder):
                    if child.is_folder:
                        folders.append(child)
                    yield child
            except Refused:
                closed.append(folder)

    @contextmanager
    def _open(self, path: PurePosixPath) -> Iterator[int]:
        with ExitStack() as opened:
            descriptor = self._open_root()
            opened.callback(os.close, descriptor)
            # One answer for all that is out of bounds, so that it tells nothing of what is there.
            missing = Refused(f'There is no {str(path)!r} in the folder. Read "." for a list.')
            if path.is_absolute():
                raise missing
            try:
                for name in path.parts:
                    if not _is_served(name, os.lstat(name, dir_fd=descriptor)):
                        raise missing
                    descriptor = os.open(name, FLAGS, dir_fd=descriptor)
                    opened.callback(os.close, descriptor)
                yield descriptor
            except PermissionError:
                raise Refused(f"Council has no permission to read {str(path)!r}.") from None
            except (OSError, ValueError):  # The second is for a NUL.
                raise missing from None

    def _open_root(self) -> int:
        try:
            return os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise Refused(
                f"The team's folder cannot be opened: {error.strerror}. "
                "Tell the operator to check `folder` in council.toml."
            ) from None


def _is_served(name: str, status: os.stat_result) -> bool:
    """Plain files and folders that are not hidden, which also rules out ".."."""
    return not name.startswith(".") and stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR)


def _node(path: PurePosixPath, status: os.stat_result) -> Node:
    version = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return Node(path, stat.S_ISDIR(status.st_mode), status.st_size, version)
