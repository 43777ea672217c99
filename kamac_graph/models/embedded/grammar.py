"""Bounding a reply schema for a small model, which otherwise runs on, or copies the options."""

from collections.abc import Mapping, Sequence
from typing import Any

# Counted in words, so that the limit never cuts one in half. A full stop ends the sentence, unless a
# digit follows it, as in "7.2".
_WORDS = r',?(?: [^ ."\\\x00-\x1f]{1,30}(?:\.[0-9][0-9%,]{0,4})?){2,24}\.'
_ANY_OPENING = "[A-Z][a-z]{1,29}"  # bounded, or a model denied a space writes one endless word
_VERBATIM = {"answer": 300, "source": 200, "quote": 300}  # characters
_PROBABILITIES = [step / 10 for step in range(11)]
_MOST_ITEMS = 2  # of a list with no bound of its own
_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def bounded(schema: dict[str, Any], openings: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """`schema` with every field bounded. A text has one sentence for each of its `openings`, or else one."""

    def bound(node: dict[str, Any], name: str) -> dict[str, Any]:
        match node.get("type"):
            case "object":
                return node | {"properties": {key: bound(v, key) for key, v in node["properties"].items()}}
            case "array":
                return {"maxItems": _MOST_ITEMS} | node | {"items": bound(node["items"], name)}
            case "number" if (node.get("minimum"), node.get("maximum")) == (0, 1):
                return {"enum": _PROBABILITIES}
            case "string" if "enum" not in node and name in _VERBATIM:
                return node | {"minLength": 1, "maxLength": _VERBATIM[name]}
            case "string" if "enum" not in node:
                sentences = (f"(?:{opening}){_WORDS}" for opening in openings.get(name, [_ANY_OPENING]))
                return node | {"pattern": f"^{' '.join(sentences)}$"}
        return node

    return bound(schema, "") | {"x-guidance": _LAYOUT}
