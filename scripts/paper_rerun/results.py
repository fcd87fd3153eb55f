"""Read and write results.json."""

import json
from pathlib import Path
from typing import Any

type Results = dict[str, dict[str, Any]]
"""By run name: the group, the recipe's varied fields, the timing, and the metrics by clip."""

SOURCE_NAME = "source"
FIRST_STAGE_NAME = "first-stage"


def read_results(path: Path) -> Results:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def write_results(path: Path, results: Results) -> None:
    """Write atomically, with one line for each run and floats rounded to four decimals."""
    rounded = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 4))
    lines = [f"{json.dumps(name)}: {json.dumps(record)}" for name, record in rounded.items()]
    temporary_path = path.with_suffix(".tmp")
    temporary_path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    temporary_path.replace(path)
