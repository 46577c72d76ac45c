"""A git work tree as a folder."""

import subprocess

import pytest

from bot.config.settings import Limits
from bot.council.refusal import Refused
from bot.evidence.folder import Folder

SERVED = [".github/ci.yml", "new.md", "src/app.py", "vendor/lib.py"]
HIDDEN = [
    ".env",
    "src/prod.env",
    "secrets.yaml",
    "src/secrets.yaml",
    "build/a.md",
    "vendor/local.md",
]


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "repo"
    for name in [*SERVED, *HIDDEN]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("needle")
    (root / ".gitignore").write_text("secrets.yaml\nbuild/\n")
    (root / "vendor/.gitignore").write_text("local.md\n")
    git(root, "init")
    git(root / "vendor", "init")
    git(root, "add", "-f", ".env", ".github", "src/app.py", "src/prod.env")
    return root


async def found(root):
    lines = (await Folder(root, Limits()).search("needle")).splitlines()
    return sorted(line for line in lines if not line.startswith(" "))


async def test_only_what_git_tracks_or_would_track_is_served(root):
    assert await found(root) == SERVED
    folder = Folder(root, Limits())
    listed = [line.split()[0] for line in (await folder.read(".")).splitlines()]
    assert listed == [".github/", ".gitignore", "new.md", "src/", "vendor/"]
    assert await folder.read(".github/ci.yml") == "needle"
    for path in [*HIDDEN, "build", ".git/config", "..", "src/../secrets.yaml"]:
        with pytest.raises(Refused, match="There is no"):
            await folder.file(path)


async def test_the_folder_can_be_inside_a_repository_or_around_one(root):
    assert await found(root / "src") == ["app.py"]
    assert await found(root.parent) == [f"repo/{name}" for name in SERVED]


async def test_a_folder_that_is_itself_ignored_is_a_plain_one(root):
    (root / "build/.hidden").write_text("needle")
    assert await found(root / "build") == ["a.md"]


async def test_ignoring_everything_does_not_make_the_folder_a_plain_one(root):
    (root / ".gitignore").write_text("*\n")
    assert await found(root) == [".github/ci.yml", "src/app.py"]
    assert await found(root / "src") == ["app.py"]


async def test_git_runs_nothing_that_the_repository_names(root, tmp_path):
    git(root, "config", "core.fsmonitor", f"touch {tmp_path}/ran; false")
    assert await found(root / "src") == ["app.py"]
    assert not (tmp_path / "ran").exists()
    git(root, "ls-files", "--others")
    assert (tmp_path / "ran").exists()


async def test_nothing_is_served_without_gits_answer(root, monkeypatch):
    (root / ".git/HEAD").unlink()
    with pytest.raises(
        Refused, match=r"git cannot read it\. Tell the operator to run `git status`"
    ):
        await Folder(root, Limits()).read("secrets.yaml")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Refused, match="install git"):
        await Folder(root, Limits()).search("needle")
