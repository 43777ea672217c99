"""The bounds that keep a small model from running on."""

import re

import pytest

from kamac_graph.models.embedded.grammar import bounded

ENDLESS = "a" * 31


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("Potassium is 7.2 today.", True),
        (f"I{ENDLESS} is high.", False),
        (f"Potassium is {ENDLESS}.", False),
        ("Potassium is" + " very" * 24 + " high.", False),
    ],
    ids=["a sentence", "an endless first word", "an endless later word", "endless words"],
)
def test_no_part_of_a_free_sentence_is_endless(text, allowed):
    schema = bounded({"type": "object", "properties": {"message": {"type": "string"}}}, {})
    assert bool(re.fullmatch(schema["properties"]["message"]["pattern"], text)) is allowed
