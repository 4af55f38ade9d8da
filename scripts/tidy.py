"""Runs clang-tidy on several sources at a time, since most of its time goes to their headers.

Usage: tidy.py BUILD_DIR FILE...

A batch can only acquit. Whatever it finds is looked for again in each file alone, because code from
the other files can be the cause.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from batches import COMMENT_OR_LITERAL, make_batches

USING_OR_ALIAS = re.compile(r"\busing [\w:]*::(\w+);|\bnamespace (\w+) =")
FINDING = re.compile(r"^(?:(.+?):\d+:\d+: )?(?:fatal )?error: .*$", re.M)


def may_have_unused_name(file: Path) -> bool:
    """The checks for an unused using-declaration or namespace alias see only the main file."""
    code = COMMENT_OR_LITERAL.sub("", file.read_text())
    names = ["".join(groups) for groups in USING_OR_ALIAS.findall(code)]
    rest = USING_OR_ALIAS.sub("", code)
    return any(not re.search(rf"(?<![\w.:]){name}\b", rest) for name in names)


def plan(build_dir: Path, files: list[Path]) -> list[list[Path]]:
    commands = json.loads((build_dir / "compile_commands.json").read_text())
    flags = {Path(c["file"]).resolve(): c["command"].partition(" -o ")[0] for c in commands}
    alike = defaultdict(list)
    for file in files:
        # The fuzzers all define the same functions.
        is_alone = file not in flags or file.stem.endswith("_fuzzer") or may_have_unused_name(file)
        alike[file if is_alone else flags[file]].append(file)
    batches = [batch for group in alike.values() for batch in make_batches(group)]
    # Largest first, so that the processors finish together.
    return sorted(batches, key=lambda batch: -sum(file.stat().st_size for file in batch))


def findings(build_dir: Path, batch: list[Path]) -> str:
    """Empty if there are none."""
    *others, main = batch
    with tempfile.NamedTemporaryFile("w", suffix=".hpp") as header:
        for file in others:
            print(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)', file=header)
        header.flush()
        command = ["clang-tidy-22", f"-p={build_dir}", f"--extra-arg=-include{header.name}"]
        run = subprocess.run([*command, "--quiet", main], capture_output=True, text=True)
    if run.returncode == 0:
        return ""
    output = run.stdout + run.stderr
    if not others:
        return f"{output}{main}: clang-tidy ended with status {run.returncode}\n"
    accused = {Path(file).resolve() for file in FINDING.findall(output)}
    if "clang-diagnostic-error" in output or not accused or not accused <= set(batch):
        accused = set(batch)
    alone = "".join(findings(build_dir, [file]) for file in sorted(accused))
    if not alone and (first := FINDING.search(output)):
        print(f"Only in a batch, so it merely costs time: {first[0]}", flush=True)
    return alone


def main() -> int:
    build_dir, *files = (Path(word).resolve() for word in sys.argv[1:])
    status = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for output in pool.map(partial(findings, build_dir), plan(build_dir, files)):
            print(output, end="", flush=True)
            status |= bool(output)
    return status


if __name__ == "__main__":
    sys.exit(main())
