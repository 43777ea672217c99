"""The model that the tests marked `real_model` download and run."""

import os
from functools import cache

REAL_MODEL = os.environ.get("TEST_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")


@cache
def why_it_is_missing():
    """Asked of the hub's own client, so that a fault in our download fails its tests and skips none."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        snapshot_download(REAL_MODEL, allow_patterns="config.json")
    except LocalEntryNotFoundError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        return f"the hub did not give {REAL_MODEL} (TEST_MODEL names another): {cause}"
    return None
