"""Calls, input tokens and prefix reuse on scripted routes: the lean protocol, and every method.

python -m evals.benchmarks.protocols medqa
"""

import argparse
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean
from typing import Any

from evals.scripted import Call, Panel, ScriptedServer
from kamac_graph import build_graph
from kamac_graph.data.benchmarks import load_cases

SENTENCES = 4  # of filler, which makes each text about 95 tokens
ONE_RECRUIT = Panel(gaps={1: "Nephrologist"}, sentences=SENTENCES)
THREE_ROUNDS = Panel(answers={"Neurologist": "B"}, sentences=SENTENCES)
CURT = replace(THREE_ROUNDS, sentences=1)
AGREEING = Panel(sentences=SENTENCES)

ROUTES: list[tuple[str, str, Panel, dict[str, Any]]] = [
    ("kamac", "no gap", AGREEING, {}),
    ("kamac", "no gap, lean", AGREEING, {"protocol": "lean"}),
    ("kamac", "one recruit, two rounds", ONE_RECRUIT, {}),
    ("kamac", "one recruit, two rounds, lean", ONE_RECRUIT, {"protocol": "lean"}),
    ("kamac", "three experts, three rounds", THREE_ROUNDS, {"initial_experts": 3}),
    ("kamac", "three experts, three rounds, lean", THREE_ROUNDS, {"initial_experts": 3, "protocol": "lean"}),
    ("kamac", "three experts, one round, short replies", CURT, {"initial_experts": 3, "max_rounds": 1}),
    *((method, "", AGREEING, {}) for method in ("single", "cot", "self-consistency", "majority")),
    ("consensus", "signed at once", AGREEING, {}),
    ("mdagents", "basic", Panel(tier="basic", sentences=SENTENCES), {}),
    ("mdagents", "intermediate, one round", AGREEING, {}),
    ("mdagents", "advanced", Panel(tier="advanced", sentences=SENTENCES), {}),
]


def reuse(calls: Sequence[Call], *, hosted: bool) -> float:
    """The share of prompt text that repeats the start of an earlier request.

    A hosted cache can only use a request that has finished, and that had the same schema.
    """

    def usable(earlier: Call, call: Call) -> bool:
        finished = earlier.finished is not None and earlier.finished <= call.arrived
        return not hosted or (finished and earlier.schema == call.schema)

    repeated = 0
    for place, call in enumerate(calls):
        earlier = [other.text for other in calls[:place] if usable(other, call)]
        starts = (os.path.commonprefix([text, call.text]) for text in earlier)  # noqa: RUF071 (not paths)
        repeated += max(map(len, starts), default=0)
    return repeated / sum(len(call.text) for call in calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--cases", type=int, default=10)
    arguments = parser.parse_args()
    cases = load_cases(arguments.data)[: arguments.cases]

    print("| Method | Route | Calls | Input | With schemas | Output | Repeated | Hosted |")
    with ScriptedServer(delay=0.1) as server:  # long enough for the calls of a step to overlap
        endpoints = {"scripted": {"base_url": server.url}}
        for method, route, panel, context in ROUTES:
            graph, rows = build_graph("scripted:model", method=method, endpoints=endpoints), []
            for case in cases:
                server.script, server.calls = panel, []
                usage = graph.invoke({"question": case.question, "options": case.options}, context=context)[
                    "usage"
                ]
                schemas = sum(len(json.dumps(call.schema)) // 4 for call in server.calls)
                read, written = usage["input_tokens"], usage["output_tokens"]
                shares = [reuse(server.calls, hosted=hosted) for hosted in (False, True)]
                rows.append([usage["calls"], read, read + schemas, written, *shares])
            *counts, repeated, hosted = map(mean, zip(*rows, strict=True))
            cells = [
                f"`{method}`",
                route,
                *(f"{count:,.0f}" for count in counts),
                f"{repeated:.0%}",
                f"{hosted:.0%}",
            ]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
