"""Whatever abi.txt records of rankfold.h must stay true. `abi_test.py --record` adds what is new.

The test of the installed tree checks that the library exports just what the header declares.
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HEADER = (Path(__file__).parents[2] / "include/rankfold/rankfold.h").read_text()
RECORD = Path(__file__).with_name("abi.txt")

PRELUDE = """
#include <cxxabi.h>
#include <cstdio>
#include <typeinfo>
#define TYPE(...) abi::__cxa_demangle(typeid(__VA_ARGS__).name(), nullptr, nullptr, nullptr)
#define NAME(name) std::printf(#name " is %s\\n", TYPE(name));
#define VALUE(name) std::printf(#name " = %.17g\\n", static_cast<double>(name));
#define SIZE(type) std::printf(#type " has %zu bytes\\n", sizeof(type));
#define FIELD(type, name) \\
  std::printf(#type "." #name " is %s at %zu\\n", TYPE(type{}.name), offsetof(type, name));
"""


def questions(header):
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    for name in re.findall(r"^RF_API [^(]*\b(rf_\w+)\(", code, re.M):
        yield f"NAME({name})"
    for name in re.findall(r"^typedef (?!struct)[^;]*?\b(rf_\w+)(?:\)\(|;)", code, re.M):
        yield f"NAME({name})"
    for name in set(re.findall(r"\bRF_(?!API\b|VERSION_)\w+", code)):
        yield f"VALUE({name})"
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.S):
        fields = [re.search(r"(\w+)(\)\(|\[|$)", part)[1] for part in body.split(";")[:-1]]
        if "struct_size" not in fields:
            yield f"SIZE({struct})"
        for field in fields:
            if not field.startswith("reserved"):
                yield f"FIELD({struct}, {field})"


def facts_of(header):
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "facts")
        source = f"{header}{PRELUDE}int main() {{ {' '.join(questions(header))} }}"
        build = [os.environ.get("CXX", "c++"), "-x", "c++", "-", "-o", program]
        subprocess.run(build, input=source, text=True, check=True, timeout=100)
        return set(subprocess.check_output([program], text=True, timeout=10).splitlines())


def recorded():
    return set(RECORD.read_text().splitlines())


class Abi(unittest.TestCase):
    def test_the_record_holds_and_is_complete(self):
        facts = facts_of(HEADER)
        self.assertEqual(sorted(recorded() - facts), [], "existing programs count on these")
        self.assertEqual(sorted(facts - recorded()), [], f"run {__file__} --record")

    def test_breaks_are_noticed(self):
        header = HEADER
        for old, new in (
            ("rf_barrier(rf_comm* comm,", "rf_barrier(rf_comm* comm, int more,"),
            ("RF_MEMORY_CUDA = 1", "RF_MEMORY_CUDA = 2"),
            ("  int64_t bound;", "  int64_t more;\n  int64_t bound;"),
            (" rf_mem_free(", " rf_mem_release("),
        ):
            header = header.replace(old, new)
        broken = {fact.split()[0] for fact in recorded() - facts_of(header)}
        expected = "RF_MEMORY_CUDA rf_barrier rf_index_fault rf_index_fault.bound rf_mem_free"
        self.assertEqual(sorted(broken), expected.split())


if sys.argv[1:] == ["--record"]:
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded() | facts_of(HEADER))))
else:
    unittest.main()
