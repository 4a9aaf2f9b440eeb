#!/usr/bin/env python3
"""Alerts when an agent's cost or latency per run rises against the week before.

Reads SPANGRAPH_TOKEN, and SPANGRAPH_URL and SPANGRAPH_SPACE if they are set.
"""

import argparse
import json
import os
import sys
import time
import urllib.request
from http.client import HTTPException
from typing import Any

QUERY = """
query Rises($space: ID, $recent: TimeRange, $before: TimeRange) {
  space(id: $space) {
    compare(range: $recent, baselineRange: $before, filter: {agentic: true}, groupBy: {dimensions: [AGENT]}) {
      key { agent { key } }
      cost: costUsd { ...Rise }
      latency: durationMs { ...Rise }
    }
  }
}
fragment Rise on Change { baseline candidate differenceLow }
"""
FORMATS = {"cost": "${:.6f}", "latency": "{:.0f} ms"}


def compare(token: str, hours: int) -> list[dict[str, Any]]:
    variables = {
        "space": os.environ.get("SPANGRAPH_SPACE"),
        "recent": {"from": f"now-{hours}h"},
        "before": {"from": f"now-{hours + 7 * 24}h", "to": f"now-{hours}h"},
    }
    request = urllib.request.Request(
        os.environ.get("SPANGRAPH_URL", "http://127.0.0.1:8080/graphql"),
        json.dumps({"query": QUERY, "variables": variables}).encode(),
        {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=120) as response:
        reply = json.load(response)
    if "errors" in reply:
        raise ValueError(reply["errors"][0]["message"])
    return list(reply["data"]["space"]["compare"])


def rises(groups: list[dict[str, Any]], percent: float) -> dict[str, str]:
    """Describes each rise that is both large enough to matter and too steady to be noise."""
    found = {}
    for group in groups:
        agent = repr(group["key"]["agent"]["key"]) if group["key"]["agent"] else "runs without an agent"
        for measure, form in FORMATS.items():
            before, now, at_least = (group[measure][field] for field in ("baseline", "candidate", "differenceLow"))
            if at_least is not None and at_least > 0 and now >= before * (1 + percent / 100):
                found[f"{measure} of {agent}"] = f"rose from {form.format(before)} to {form.format(now)} a run"
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24, help="how far back counts as recent (%(default)s)")
    parser.add_argument("--percent", type=float, default=20, help="the least rise to report (%(default)s)")
    parser.add_argument("--every", type=float, default=300, help="seconds between checks (%(default)s)")
    parser.add_argument("--once", action="store_true", help="check once; exit with 1 on a rise and 2 on a failure")
    options = parser.parse_args()
    token = os.environ.get("SPANGRAPH_TOKEN") or parser.error("set SPANGRAPH_TOKEN")

    known: dict[str, str] = {}
    while True:
        try:
            current = rises(compare(token, options.hours), options.percent)
        except (OSError, HTTPException, ValueError) as error:
            print(f"The check failed: {error}", file=sys.stderr)
            status = 2
        else:
            for subject in sorted(current.keys() - known.keys()):
                print(f"ALERT {subject} {current[subject]}", flush=True)
            for subject in sorted(known.keys() - current.keys()):
                print(f"CLEARED {subject}", flush=True)
            known, status = current, 1 if current else 0
        if options.once:
            return status
        time.sleep(options.every)


if __name__ == "__main__":
    sys.exit(main())
