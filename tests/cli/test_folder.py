"""`council ask --folder`."""

from testkit import scripts as s
from testkit.servers.models import Say, Use


async def test_the_folder_goes_with_its_council_to_any_directory(council, models, tmp_path):
    (docs := tmp_path / "docs").mkdir()

    def script(seen):
        if not s.is_facilitator(seen) and f"> {(docs / 'note.txt').read_text()}" not in seen.text:
            return [Use("read", file="note.txt")]
        return [Say({"answer": "Cost."})] if "Why?" in seen.text else s.agreeable(seen)

    async def run(note, *arguments, **more):
        (docs / "note.txt").write_text(note)
        ran = await council(*arguments, "--json", **more)
        assert f"> {note}" in "".join(seen.text for seen in models.seen), ran.err
        return ran.json["id"]

    models.script = script
    ask = ("ask", "Which?", "--seats", "opus,gpt", "--max-turns", "1", "--yes", "--folder", "docs")
    id = await run("Asked", *ask)
    await run("Resumed", "resume", id, "--add-turns", "30", cwd=docs)
    await run("Continued", "continue", id, "And now?", "--yes", cwd=docs)
    await run("Explained", "explain", id, "Why?", cwd=docs)
    assert not any(str(docs) in seen.system + seen.text for seen in models.seen)


async def test_a_folder_that_is_not_there_opens_no_council(council):
    ran = await council("ask", "Which?", "--folder", "gone")
    assert ran.status == 2
    assert "'gone' does not exist" in ran.err
