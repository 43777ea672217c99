"""An embedded model's accuracy, recruits, copies, garbled words, seconds and memory, on an idle machine.

python -m evals.benchmarks.recruiting DEV_SET runs/NAME --method kamac --limit 20 [other flags of kamac eval]

It can be stopped and run again. Garbled words are looked up among the words of DEV_SET.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from kamac_graph.data.benchmarks import load_cases
from kamac_graph.evaluation.metrics.deliberation import deliberation_of
from kamac_graph.evaluation.run_folder import load_run

SHORTEST_GLUED = 12  # letters
_WORD = re.compile(r"[a-z]+")
_GLUED_DIGIT = re.compile(r"\b[A-Za-z]+[.,][0-9]")


def run(data: str, out: Path, flags: list[str], minutes: float) -> dict[str, float]:
    """The seconds and the peak memory of all the runs into `out` so far."""
    log = out.with_name(f"{out.name}.measured.json")
    so_far = json.loads(log.read_text()) if log.exists() else {"seconds": 0, "peak_gb": 0}
    command = [sys.executable, "-m", "kamac_graph", "eval", data, "--out", str(out), *flags]
    began = time.monotonic()
    process = subprocess.Popen(["timeout", "--foreground", "--signal=INT", f"{minutes}m", *command])
    peak = os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9
    so_far = {
        "seconds": so_far["seconds"] + time.monotonic() - began,
        "peak_gb": max(so_far["peak_gb"], peak),
    }
    log.write_text(json.dumps(so_far))
    return so_far


def flaws(text: str, dictionary: set[str]) -> Iterator[str]:
    """Known words glued into an unknown one, a digit glued to a stop, and an ending in mid-sentence."""

    @cache
    def is_made_of_words(letters: str) -> bool:
        cuts = (cut for cut in range(1, len(letters) + 1) if cut > 1 or letters[0] == "a")
        return not letters or any(letters[:c] in dictionary and is_made_of_words(letters[c:]) for c in cuts)

    for word in _WORD.findall(text.lower()):
        if len(word) >= SHORTEST_GLUED and word not in dictionary and is_made_of_words(word):
            yield word
    yield from _GLUED_DIGIT.findall(text)
    if text and not text.endswith("."):
        yield f"...{text[-30:]}"


def share(count: int, among: int) -> str:
    if not among:
        return "none to count"
    low, high = binomtest(count, among).proportion_ci(method="wilson")
    return f"{count} of {among}, {count / among:.0%} ({low:.0%} to {high:.0%})"


def describe(results: Sequence[Mapping[str, Any]], dictionary: set[str]) -> Iterator[str]:
    entries = [entry for result in results for entry in result["transcript"]]
    held = list(filter(None, map(deliberation_of, results)))
    yield f"Right: {share(sum(bool(result.get('correct')) for result in results), len(results))}"
    yield f"Recruited: {share(sum(case.recruited for case in held), len(results))}"
    yield f"Newcomers that copy: {share(sum(c.copying for c in held), sum(c.newcomers for c in held))}"
    yield f"Abstentions: {sum(entry['kind'] == 'abstention' for entry in entries)}"
    texts = [entry["text"] for entry in entries if entry["kind"] not in ("abstention", "notice")]
    found = [list(flaws(text, dictionary)) for text in texts if text]
    yield f"Texts that may be garbled: {share(sum(map(bool, found)), len(found))}"
    yield f"Read these, as rare words are among them: {sorted({flaw for each in found for flaw in each})}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=60, help="After which the run is stopped.")
    arguments, flags = parser.parse_known_args()
    measured = run(arguments.data, arguments.out, flags, arguments.minutes)

    texts = (" ".join([case.question, *(case.options or {}).values()]) for case in load_cases(arguments.data))
    dictionary = {word for text in texts for word in _WORD.findall(text.lower())}
    results = load_run(arguments.out).results
    print(*describe(results, dictionary), sep="\n")
    print(f"{measured['seconds'] / len(results):.0f} s a case, {measured['peak_gb']:.1f} GB at the peak")


if __name__ == "__main__":
    main()
