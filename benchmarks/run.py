"""Run every benchmark, or those named, and print a Markdown table for each."""

import importlib
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).parent
    sys.path.insert(0, str(here.parent / "tests"))
    sections = {}
    for module in sorted(set(here.glob("*.py")) - {Path(__file__)}):
        sections |= getattr(importlib.import_module(module.stem), "SECTIONS", {})
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"No benchmark {', '.join(unknown)}. There are {', '.join(sections)}.")
    for name in sys.argv[1:] or sections:
        started = time.perf_counter()
        print(f"\n## {name}\n\n| Measure | Result |\n|---|---|", flush=True)
        for measure, result in sections[name]():
            print(f"| {measure} | {result} |", flush=True)
        print(f"\n({time.perf_counter() - started:.0f} s)", flush=True)
