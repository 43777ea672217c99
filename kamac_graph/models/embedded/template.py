"""A model's chat template, kept from writing the day's date into every prompt."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_CLOCK = "strftime_now"  # the function by which Hugging Face's templates read the date
_NO_CLOCK = f"{{% macro {_CLOCK}(format) %}}unknown{{% endmacro -%}}\n"


@contextmanager
def undated_template(folder: Path) -> Iterator[str | None]:
    """The path of a copy whose date is "unknown". None if the model's own template reads no date.

    A small model's answer turns on such a detail, so the same case would end differently on another day.
    """
    template = _template(folder)
    if _CLOCK not in template:
        yield None
        return
    with TemporaryDirectory() as temporary:
        path = Path(temporary) / "chat_template.jinja"
        path.write_text(_NO_CLOCK + template, encoding="utf-8")
        yield str(path)


def _template(folder: Path) -> str:
    if (path := folder / "chat_template.jinja").exists():
        return path.read_text(encoding="utf-8")
    path = folder / "tokenizer_config.json"
    template = json.loads(path.read_bytes()).get("chat_template") if path.exists() else None
    return template if isinstance(template, str) else ""
