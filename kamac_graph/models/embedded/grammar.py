"""Bounding a reply schema for a small model, which otherwise runs on, or gives no reasons."""

from typing import Any

# A text ends where the model has itself written a full stop. A limit on characters cuts a word in half, and
# a limit on words makes the model glue the next ones together. So a long sentence first loses its commas,
# which ends a list, and only a model going round in circles meets the limit on words.
#
# A text must have one reading. Were a word free to fall on either side of a count, the engine would follow
# every such reading at once, run out of its allowance, and break off the reply.
_DECIMAL = "[0-9][.,][0-9]"  # with no digit first, a model that has to stop writes "insomnia.1" and goes on
_CHARACTER = rf'(?:[^ .,"\\\x00-\x1f]|{_DECIMAL})'
_WORD = rf"(?:{_CHARACTER}{{1,40}}|\(?(?:e\.g|i\.e)\.)"
_REST_OF_WORD = rf"{_CHARACTER}{{0,40}}"
_ABBREVIATION = r"\(?(?:[A-Z]|St|Dr|vs)\."  # a capital is the genus of "E. coli"
_WORD_OR_ABBREVIATION = f"(?:{_WORD}|{_ABBREVIATION})"
_COMMA_FREE = 30  # words


def _more_words(word: str, with_commas: int) -> str:
    listed = f"(?:,? {word})"
    return f"(?:{listed}{{0,{with_commas}}}|{listed}{{{with_commas}}}(?: {word}){{1,{_COMMA_FREE}}})"


def _sentences(least: int, most: int) -> str:
    """An abbreviation counts as a sentence's end, except in the last one, which it would cut short."""
    first = rf"[A-Z]{_REST_OF_WORD}{_more_words(_WORD, 50)}\."
    middle, last = (rf"(?: {word}{_more_words(word, 50)}\.)" for word in (_WORD, _WORD_OR_ABBREVIATION))
    optional = f"{last}?"
    for _ in range(most - least - 1):
        optional = f"(?:{middle}{optional})?"
    return first + middle * (least - 1) + optional


_OPENING = f"(?:(?:[A-Za-z0-9]|{_DECIMAL}){_REST_OF_WORD}|{_ABBREVIATION})"
_PHRASE = rf"{_OPENING}{_more_words(_WORD_OR_ABBREVIATION, 20)}\.?"
_SENTENCES = {"reasoning": (2, 4), "rationale": (2, 3), "report": (2, 4)}  # the least and the most
_OTHER_TEXT = (1, 2)
_PHRASES = ("diagnosis", "supporting", "against", "next_steps", "request")
_VERBATIM = {"answer": 300, "input": 200, "source": 200, "quote": 300}  # characters
_PROBABILITIES = [step / 10 for step in range(11)]
_MOST_ITEMS = 2  # of a list with no bound of its own
_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def bounded(schema: dict[str, Any]) -> dict[str, Any]:
    """`schema` with every field bounded. It gives the model no words."""
    return _bound(schema, "") | {"x-guidance": _LAYOUT}


def _bound(node: dict[str, Any], name: str) -> dict[str, Any]:
    match node.get("type"):
        case "object":
            return node | {"properties": {key: _bound(v, key) for key, v in node["properties"].items()}}
        case "array":
            return {"maxItems": _MOST_ITEMS} | node | {"items": _bound(node["items"], name)}
        case "number" if (node.get("minimum"), node.get("maximum")) == (0, 1):
            return {"enum": _PROBABILITIES}
        case "string" if "enum" not in node and name in _VERBATIM:
            return node | {"minLength": 1, "maxLength": _VERBATIM[name]}
        case "string" if "enum" not in node and name in _PHRASES:
            return node | {"pattern": f"^{_PHRASE}$"}
        case "string" if "enum" not in node:
            return node | {"pattern": f"^{_sentences(*_SENTENCES.get(name, _OTHER_TEXT))}$"}
    return node
