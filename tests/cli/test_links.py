from testkit.servers.site import site as serving


async def test_a_url_given_as_a_file_is_read_and_one_in_the_question_needs_the_setting(
    council, models
):
    async with serving() as site:
        design = f"{site.url}/design"
        question = f"Is {design} sound, at {site.url}/costs?"
        ran = await council("ask", question, "--file", design, "--yes", "--json")
        refused = await council("ask", "Sound?", "--file", f"{site.url}/form", "--yes")
    assert "9,000 jobs" in models.seen[0].text and "Acme" not in models.seen[0].text
    (unread,) = ran.json["outcome"]["unread"]
    assert "/costs could not be read" in unread and "`links` setting" in unread
    assert "asks to sign in" in refused.one_line
    assert [request.path for request in site.requests] == ["/design", "/form"]
