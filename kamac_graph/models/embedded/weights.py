"""Getting a model's weights onto the disk: downloaded once, and quantised once."""

import hashlib
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from kamac_graph.config.cache import cache_folder
from kamac_graph.errors import ModelError
from kamac_graph.models.embedded.capacity import check_capacity

FORMAT_VERSION = 1
QUANTISATION = "Q4K"  # chosen by evals/benchmarks/embedded.py
SMALL_BYTES = 10**9  # a model under this loads as it is
_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
_SUBFOLDERS = ["*/*"]

# In a process of its own, so that the memory that it takes is given back before the model runs.
_QUANTISE = """
import sys
from mistralrs import ModelDType, Runner, Which
folder, target, kind = sys.argv[1:]
which = Which.Plain(model_id=folder, write_uqff=target, dtype=ModelDType.BF16)
Runner(which=which, in_situ_quant=kind, token_source="none")
"""


def fetch(source: str) -> Path:
    """The folder of a model, which is downloaded unless it is a folder or is already in the hub's cache."""
    if (folder := Path(source).expanduser()).is_dir():
        if not _is_whole(folder):
            raise ModelError(
                f"{folder} is not a model folder: it needs config.json and safetensors.", fatal=True
            )
        return folder
    if source.startswith((".", "/", "~")) or "\\" in source:
        raise ModelError(f"local:{source}: there is no such folder.", fatal=True)

    from huggingface_hub import snapshot_download

    snapshot = partial(snapshot_download, source, allow_patterns=_FILES, ignore_patterns=_SUBFOLDERS)

    with suppress(OSError, ValueError):
        if _is_whole(folder := Path(snapshot(local_files_only=True))):
            return folder
    try:
        print(f"Downloading {source} ({_download_size(source) / 1e9:.1f} GB, once).", file=sys.stderr)
        folder = Path(snapshot())
    except ModelError:
        raise
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0].removesuffix(".")
        advice = "Check the name and the network, or name a folder with local:FOLDER."
        raise ModelError(
            f"{source} could not be downloaded from Hugging Face: {cause}. {advice}", fatal=True
        ) from None
    if not _is_whole(folder):
        raise ModelError(f"{source} has no safetensors weights with a config and a tokenizer.", fatal=True)
    return folder


def _download_size(source: str) -> int:
    """In bytes. Raises `ModelError` if this machine could not hold the model."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    with disable_progress_bars():
        files = snapshot_download(source, allow_patterns=_FILES, ignore_patterns=_SUBFOLDERS, dry_run=True)
    whole = sum(file.file_size or 0 for file in files)
    missing = sum(file.file_size or 0 for file in files if file.will_download)
    check_capacity(source, whole, missing, Path(constants.HF_HUB_CACHE), cache_folder("weights"))
    return missing


def quantised(folder: Path, kind: str | None = None) -> list[str] | None:
    """The files of the model's quantised weights, made if need be. None where it runs as it is."""
    kind = kind or QUANTISATION
    weights = [(path.resolve(), path.stat()) for path in sorted(folder.glob("*.safetensors"))]
    if kind.lower() == "none" or sum(status.st_size for _, status in weights) < SMALL_BYTES:
        return None
    stamps = [(str(path), status.st_size, status.st_mtime_ns) for path, status in weights]
    identity = hashlib.sha256(repr((stamps, kind.upper(), version("mistralrs"))).encode()).hexdigest()[:16]
    target = cache_folder("weights") / f"v{FORMAT_VERSION}-{identity}"
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not any(target.glob("*.uqff")):
            _quantise(folder, kind, target)
    return sorted(map(str, target.glob("*.uqff")))


def _quantise(folder: Path, kind: str, target: Path) -> None:
    print(f"Quantising to {kind} (once, one to three minutes).", file=sys.stderr)
    unfinished = target.with_suffix(".partial")
    for stale in (unfinished, target):
        shutil.rmtree(stale, ignore_errors=True)
    unfinished.mkdir()
    command = [sys.executable, "-P", "-c", _QUANTISE, str(folder), str(unfinished / "model.uqff"), kind]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if not any(unfinished.glob("*.uqff")) or done.returncode:
        shutil.rmtree(unfinished)
        cause = done.stderr.strip().rpartition("\n")[2] or "it was killed, perhaps for lack of memory"
        raise ModelError(f"Quantising {folder} to {kind} failed: {cause}", fatal=True)
    unfinished.rename(target)


def _is_whole(folder: Path) -> bool:
    needed = ("config.json", "*.safetensors", "tokenizer*")
    return all(any(folder.glob(pattern)) for pattern in needed)
