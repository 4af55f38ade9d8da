"""`rankfold bench`, run as a user runs it."""

import json
import os
import subprocess
import unittest
from typing import Any

COMMAND = os.environ["BENCH_COMMAND"]
BRIEF = "--iters 2 -w 0"


def rankfold(words: str, *prefix: str) -> subprocess.CompletedProcess[str]:
    command = [*prefix, COMMAND, *words.split()]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


class BenchCommand(unittest.TestCase):
    def output_of(self, words: str, *prefix: str) -> str:
        result = rankfold(f"bench {words} {BRIEF}", *prefix)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def json_of(self, words: str, *prefix: str) -> Any:
        return json.loads(self.output_of(f"{words} --json", *prefix))

    def test_table_has_the_columns_of_nccl_tests(self) -> None:
        output = self.output_of("all_gather -n 3 -b 8 -e 3K -f 32")
        self.assertRegex(output, r"size +count +type +redop +root( +time +algbw +busbw +#wrong){2}")
        rows = [line.split() for line in output.splitlines() if not line.startswith("#")]
        sizes = [("12", "1"), ("252", "21"), ("3072", "256")]
        self.assertEqual([row[:5] for row in rows], [[*s, "f32", "none", "-1"] for s in sizes])
        self.assertEqual({(len(row), row[8], row[12]) for row in rows}, {(13, "0", "0")})
        self.assertIn(": 0 OK", output)

    def test_json_holds_each_type_and_size(self) -> None:
        document = self.json_of("-d bfloat16,i64 all_reduce -n4 -o max --sizes=64,16K")
        self.assertEqual((document["collective"], document["ranks"]), ("all_reduce", 4))
        rows = document["results"]
        self.assertEqual(
            [(row["type"], row["redop"], row["count"]) for row in rows],
            [("bf16", "max", 32), ("bf16", "max", 8192), ("i64", "max", 8), ("i64", "max", 2048)],
        )
        for row in rows:
            for result in (row["out_of_place"], row["in_place"]):
                self.assertEqual((result["wrong"], result["samples"]), (0, 2))
                self.assertAlmostEqual(result["algbw_gbps"], row["size"] / result["time_us"] / 1e3)
                self.assertAlmostEqual(result["busbw_gbps"], 1.5 * result["algbw_gbps"])

    def test_joins_the_job_of_rankfold_run(self) -> None:
        document = self.json_of("reduce -r 2 --sizes 1K", COMMAND, "run", "-n", "3", "--")
        self.assertEqual((document["ranks"], document["results"][0]["root"]), (3, 2))

    def test_alone_it_is_a_world_of_one(self) -> None:
        self.assertEqual(self.json_of("all_to_all --sizes 1K")["ranks"], 1)

    def test_some_collectives_have_no_in_place_form(self) -> None:
        self.assertIn("N/A", self.output_of("barrier -n 2"))
        self.assertIsNone(self.json_of("send_recv -n 3 --sizes 1M")["results"][0]["in_place"])

    def test_times_windows_of_calls_on_shared_buffers(self) -> None:
        for flag, mode in {"--grouped": "grouped", "--non-blocking": "non_blocking"}.items():
            document = self.json_of(f"gather -n 2 --sizes 256K --shared {flag} 3")
            manner = [document[key] for key in ("collective", "shared", "mode", "window", "wrong")]
            self.assertEqual(manner, ["gather", True, mode, 3, 0])
            self.assertEqual(document["results"][0]["in_place"]["calls_per_sample"], 3)

    def test_takes_a_forced_algorithm_and_protocol(self) -> None:
        words = "all_reduce -n 2 --sizes 1K --algorithm two_shot --protocol ll"
        self.assertEqual(self.json_of(words)["wrong"], 0)

    def test_checking_every_call_times_each_alone(self) -> None:
        for collective in ("all_reduce", "reduce", "broadcast", "barrier"):
            result = self.json_of(f"{collective} -n 3 -c --sizes 8")["results"][0]["out_of_place"]
            self.assertEqual((result["wrong"], result["calls_per_sample"]), (0, 1), collective)

    def test_bad_flags_are_named(self) -> None:
        for words, cause in {
            "": "collective",
            "allreduce": "choose from all_reduce",
            "barrier -n 0": "--ranks",
            "reduce -n 2 -r 2": "-r: '2'",
            "reduce -b 8 --sizes 8": "--sizes",
            "reduce --iters 0": "--iters",
            "reduce --time nan": "--time",
            "reduce --grouped 0": "--grouped",
            "reduce --grouped 2 --non-blocking 2": "--non-blocking",
            "reduce --fast": "--fast",
            "reduce -n 2 --algorithm ring9": '--algorithm is "ring9"',
            "reduce -n 2 --protocol ll9": '--protocol is "ll9"',
        }.items():
            with self.subTest(words):
                result = rankfold(f"bench {words}")
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertEqual(result.stderr.count(cause), 1, result.stderr)


if __name__ == "__main__":
    unittest.main()
