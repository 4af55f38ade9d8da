"""Writes C that compiles only if NVIDIA's nccl.h agrees with ours in all that ours declares.

Usage: pin_header.py OUR_HEADER OUTPUT
"""

import re
import sys
from pathlib import Path

# These differ between releases, or are no integers.
UNPINNED = re.compile(r"NCCL_(MINOR|PATCH|SUFFIX|VERSION_CODE|\w+_(NULL|PTR|FLOAT|INITIALIZER))$")


def assertions(code):
    for name, value in re.findall(r"^#define (NCCL_\w+) (.+)$", code, re.M):
        if not UNPINNED.match(name):
            yield f"{name} == {value}"
    for body, name in re.findall(r"typedef enum \{(.*?)\} (\w+);", code, re.S):
        yield f"sizeof({name}) == sizeof(int)"
        for constant, value in re.findall(r"(\w+) = (\w+)", body):
            yield f"{constant} {'>=' if constant == 'ncclNumResults' else '=='} {value}"
    for body, name in structs(code):
        # Later releases append fields to those that start with their size.
        yield f"sizeof({name}) {'>=' if 'size_t size' in body else '=='} sizeof(our_{name})"
        for field in re.findall(r"(\w+)(?:\[\w+\])?;", body):
            yield f"offsetof({name}, {field}) == offsetof(our_{name}, {field})"
            theirs, ours = (f"__typeof__((({each}*)0)->{field})" for each in (name, f"our_{name}"))
            yield f"__builtin_types_compatible_p({theirs}, {ours})"


def structs(code):
    return re.findall(r"typedef struct \w* ?\{(.*?)\} (\w+);", code, re.S)


def main():
    code = re.sub(r"/\*.*?\*/", "", Path(sys.argv[1]).read_text(), flags=re.S)
    functions = re.findall(r"^RF_NCCL_API\((.+?), (\w+),\s*(\(.*?\))\);", code, re.M | re.S)
    checks = list(assertions(code))
    assert len(functions) == code.count("\nRF_NCCL_API(") > 0
    assert len(structs(code)) == 3
    assert "ncclBfloat16 == 9" in checks
    lines = ["#include <nccl.h>", "#ifdef RANKFOLD_NCCL", "#error this is our header", "#endif"]
    lines += [f"typedef struct {{{body}}} our_{name};" for body, name in structs(code)]
    lines += [f'_Static_assert({check}, "{check}");' for check in checks]
    for result, name, parameters in functions:
        check = f"__builtin_types_compatible_p(__typeof__({name}), {result} {parameters})"
        lines.append(f'_Static_assert({check}, "{name}");')
    Path(sys.argv[2]).write_text("\n".join(lines) + "\n")


main()
