"""Times rankfold's CUDA back end beside PyTorch. docs/benchmarking.md describes the method."""

import argparse
import json
import sys
from pathlib import Path

import torch

from . import all_reduce, indexed
from .abi import Library
from .contest import measure
from .device import Device
from .results import RANKFOLD, Result, render

CASES = {**indexed.CASES, **all_reduce.CASES}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m gpu", description=__doc__)
    parser.add_argument("--library", required=True, type=Path, help="the path of librankfold.so")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--cases", default="", help="the starts of names, with commas between")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--milliseconds", type=float, default=20, help="for a contender's turn")
    parser.add_argument("--json", type=Path, help="where to write every time that was measured")
    options = parser.parse_args()
    options.cases = tuple(options.cases.split(","))
    for start in options.cases:
        if not any(name.startswith(start) for name in CASES):
            parser.error(f"{start!r} names no case; there are {', '.join(CASES)}")
    if options.rounds < 1 or not options.milliseconds > 0:
        parser.error("--rounds and --milliseconds must be positive")
    if not options.library.is_file():
        parser.error(f"there is no {options.library}")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; --device cpu runs the cases at tiny sizes")
    return options


def run_case(name: str, library: Library, device: Device, options: argparse.Namespace) -> Result:
    try:
        torch.manual_seed(0)
        with CASES[name](library, device) as contest:
            return measure(name, contest, device, options.rounds, options.milliseconds / 1e3)
    except (ArithmeticError, RuntimeError) as error:
        return Result(name, error=" ".join(str(error).split()))


def main() -> int:
    options = parse_options()
    library, device = Library(str(options.library.resolve())), Device(options.device)
    title = f"On {device.describe()}, beside PyTorch {torch.__version__}"
    results = []
    for name in (name for name in CASES if name.startswith(options.cases)):
        result = run_case(name, library, device, options)
        results.append(result)
        print(f"{name}: {result.error or f'{result.time_us(RANKFOLD):.1f} us'}", flush=True)
        # After each case, so that a time limit loses only the rest.
        if options.json:
            document = {"title": title, "cases": [each.as_json() for each in results]}
            options.json.write_text(json.dumps(document, indent=1))
    print(f"\n{render(title, results)}")
    return 1 if any(result.error for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
