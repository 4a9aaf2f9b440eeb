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
        {"Content-Type": "application/json"},
    )
    # An ordinary header would follow a redirect to any host.
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urllib.request.urlopen(request, timeout=120) as response:
        reply = json.load(response)
    if "errors" in reply:
        raise ValueError(reply["errors"][0]["message"])
    return list(reply["data"]["space"]["compare"])


def judge(groups: list[dict[str, Any]], percent: float) -> tuple[dict[str, str], set[str]]:
    """Describes each rise that is both large enough to matter and too steady to be noise, and names what has none.

    What has too few runs to tell is in neither.
    """
    rises, calm = {}, set()
    for group in groups:
        agent = repr(group["key"]["agent"]["key"]) if group["key"]["agent"] else "runs without an agent"
        for measure, form in FORMATS.items():
            before, now, at_least = (group[measure][field] for field in ("baseline", "candidate", "differenceLow"))
            if at_least is None:
                continue
            subject = f"{measure} of {agent}"
            if at_least > 0 and now >= before * (1 + percent / 100):
                rises[subject] = f"rose from {form.format(before)} to {form.format(now)} a run"
            else:
                calm.add(subject)
    return rises, calm


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24, help="how far back counts as recent (%(default)s)")
    parser.add_argument("--percent", type=float, default=20, help="the least rise to report (%(default)s)")
    parser.add_argument("--every", type=float, default=300, help="seconds between checks (%(default)s)")
    parser.add_argument("--once", action="store_true", help="check once; exit with 1 on a rise and 2 on a failure")
    options = parser.parse_args()
    token = os.environ.get("SPANGRAPH_TOKEN") or parser.error("set SPANGRAPH_TOKEN")

    known: set[str] = set()
    while True:
        try:
            rises, calm = judge(compare(token, options.hours), options.percent)
        except (OSError, HTTPException, ValueError) as error:
            print(f"The check failed: {error}", file=sys.stderr)
            status = 2
        else:
            for subject in sorted(rises.keys() - known):
                print(f"ALERT {subject} {rises[subject]}", flush=True)
            for subject in sorted(known & calm):
                print(f"CLEARED {subject}", flush=True)
            known = (known - calm) | rises.keys()
            status = 1 if rises else 0
        if options.once:
            return status
        time.sleep(options.every)


if __name__ == "__main__":
    sys.exit(main())
