#!/usr/bin/env python3
"""Runs each line of standard input as SQL in chDB, and prints its nanoseconds and its number of rows.

scripts/clickhouse.py DATA_FOLDER
"""

import json
import sys
import time

from chdb.session import Session  # type: ignore[import-not-found]

database = Session(sys.argv[1])
for statement in sys.stdin:
    began = time.perf_counter_ns()
    reply = database.query(statement, "JSON")
    took = time.perf_counter_ns() - began
    print(took, json.loads(reply.bytes() or "{}").get("rows", 0), flush=True)
