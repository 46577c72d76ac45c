"""What a revision is said to have changed."""

import pytest

from bot.council.text import differences

REWORDED = [
    ("we would then keep the old tables around", "we could then drop the old views around"),
    ("the team should write the plan down", "the team could talk the plan over"),
    ("it is wise to tell the customers early", "it is kind to warn the customers gently"),
]


def between(old, new):
    return "\n".join(f"- {line}" for line in differences.between(old, new))


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("May", "April"),
        ("12", "21"),
        ("$4,000", "$40,000"),
        ("two", "three"),
        ("Postgres", "MySQL"),
        ("safe", "unsafe"),
        ("always", "never"),
    ],
)
def test_a_number_a_date_a_name_or_a_negation_is_never_a_smaller_change(was, now):
    old, new = (". ".join(each) for each in zip(*REWORDED, strict=True))
    sentence = f"{'and so on, ' * 30}we settle on %s for this. "
    said = between(sentence % was + old, sentence % now + new)
    assert f"“{was}” → “{now}”" in said
    assert said.endswith("1 smaller change")
