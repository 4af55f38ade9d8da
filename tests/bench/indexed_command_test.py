"""`rankfold explain`, and `rankfold bench` for the indexed ops, run as a user runs them."""

import json
import os
import subprocess
import unittest
from typing import Any

from indexed_comparison.cases import CASES, SCALE

COMMAND = os.environ["BENCH_COMMAND"]
ROWS = "gather --x 1000x16 --indices 100"


def rankfold(words: str, **settings: str) -> subprocess.CompletedProcess[str]:
    command, env = [COMMAND, *words.split()], {**os.environ, **settings}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)


class CommandTest(unittest.TestCase):
    def output_of(self, words: str, **settings: str) -> str:
        result = rankfold(words, **settings)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def explain(self, words: str, **settings: str) -> Any:
        return json.loads(self.output_of(f"explain {words} --json", **settings))

    def bench(self, words: str) -> Any:
        return json.loads(self.output_of(f"bench {words} --time 0 --json"))["results"]


class Explain(CommandTest):
    def test_each_example_picks_its_variant(self) -> None:
        variants = self.explain("")["variants"]
        self.assertEqual({each["family"] for each in variants}, {"gather", "scatter", "max_pool"})
        for variant in variants:
            with self.subTest(variant["example"]):
                facts = self.explain(f"{variant['example']} --threads 2")
                self.assertTrue(facts["op"].startswith(variant["family"]))
                self.assertEqual(facts["variant"], variant["name"])

    def test_an_op_alone_lists_its_family(self) -> None:
        scatters = [each for each in self.explain("")["variants"] if each["family"] == "scatter"]
        self.assertEqual(self.explain("scatter_rows")["variants"], scatters)
        text = self.output_of("explain tensor_scatter_flat")
        for each in scatters:
            self.assertIn(f"{each['name']}: {each['summary']}\n      {each['example']}\n", text)

    def test_memory_narrows_the_list(self) -> None:
        host, cuda = (self.explain(f"--memory {name}")["variants"] for name in ("host", "cuda"))
        self.assertEqual(host + cuda, self.explain("")["variants"])
        self.assertEqual({each["family"] for each in cuda}, {"gather", "scatter", "max_pool"})
        for each in cuda:
            self.assertEqual(each["memory"], "cuda")
            self.assertIn("--memory cuda", each["example"])

    def test_a_device_adds_floats_atomically_only_if_relaxed(self) -> None:
        call = "scatter_flat --x 1000 --indices 4000 --reduction add --memory cuda"
        self.assertNotEqual(self.explain(call)["variant"], "cuda_atomic")
        relaxed = self.explain(f"{call} --relaxed", RANKFOLD_CUDA_MODULE="/no/module")
        self.assertEqual(relaxed["variant"], "cuda_atomic")

    def test_the_text_says_what_the_json_does(self) -> None:
        facts, text = self.explain(ROWS), self.output_of(f"explain {ROWS}")
        self.assertTrue(facts["kernels"])
        for part in (facts["summary"], "[100, 16]", *facts["kernels"], *facts["other_variants"]):
            self.assertIn(part, text)

    def test_each_other_variant_can_be_forced(self) -> None:
        facts = self.explain(ROWS)
        self.assertTrue(facts["other_variants"])
        for name in facts["other_variants"]:
            forced = self.explain(f"{ROWS} --variant {name}")
            self.assertEqual(forced["variant"], name)
            self.assertIn(facts["variant"], forced["other_variants"])

    def test_threads_follow_the_flag_then_the_variable(self) -> None:
        large = "gather --x 100000x128 --indices 65536"
        self.assertEqual(self.explain(large, RANKFOLD_THREADS="3")["threads"], 3)
        self.assertEqual(self.explain(f"{large} --threads 5", RANKFOLD_THREADS="3")["threads"], 5)
        self.assertEqual(self.explain(f"{ROWS} --threads 5")["threads"], 1)

    def test_flags_shape_the_output(self) -> None:
        for words, shape in {
            "gather --x 4x5x6 --indices 4x7 --axis -1 --batch-dims 1": [4, 5, 7],
            "gather --x=4x5 --indices scalar": [5],
            "gather_elements --x 4x5 --indices 9x3": [9, 3],
            "scatter_flat --x 3x10 --indices 1x9": [3, 10],
            "max_pool --x 2x3x9x9 --window 2x3": [2, 3, 4, 3],
            "max_pool --x 2x3x9x9 --window 2x3 --ceil-mode": [2, 3, 5, 3],
            "max_pool --x 2x9x3 --window 3 --strides 2 --padding same --channels-last": [2, 5, 3],
            "max_pool --x 9 --window 3 --strides 1 --dilations 2 --pads 2": [9],
            "max_pool --x 9 --window 3 --strides 1 --pads 2 --pads-after 0": [9],
            "max_pool --x 2x3x4x5 --global 2 --argmax": [2, 3, 1, 1],
        }.items():
            with self.subTest(words):
                self.assertEqual(self.explain(words)["out_shape"], shape)

    def test_takes_every_case_of_the_comparison(self) -> None:
        for case in (each.scaled(factor) for each in CASES.values() for factor in (1, SCALE)):
            with self.subTest(case.name):
                facts = self.explain(" ".join(case.arguments))
                self.assertEqual(tuple(facts["out_shape"]), case.out_shape)


class Bench(CommandTest):
    def test_counts_the_bytes_that_must_move(self) -> None:
        same = "--indices 100 --distribution equal"
        for words, count in {
            f"gather --x 50x32 {same}": 800 + 128 + 12800,
            "gather --x 50x32 --indices 100 --distribution sorted -d f64": 800 + 12800 + 25600,
            "gather --x 50x32 --indices 100 --distribution sorted --negative-indices": 20000,
            f"gather --x 4x64 {same} --axis 1 --index-dtype i32": 400 + 4 * 64 + 1600,
            f"gather_elements --x 999 {same} --x-strides -2 --indices-strides 0": 8 + 64 + 400,
            f"scatter_rows --x 50x32 {same}": 800 + 12800 + 128,
            f"scatter_rows --x 50x32 {same} --reduction max": 800 + 12800 + 2 * 128,
            f"scatter_flat --x 3x10 --x-strides 16,1 {same} --reduction add": 800 + 400 + 2 * 64,
            f"scatter_elements --x 999 {same}": 800 + 400 + 64,
            f"scatter_elements --x 999 {same} --out-of-place -d u8": 800 + 100 + 2 * 999,
            "max_pool --x 3x8x8 --window 2x2 --argmax -d bf16": 384 + 96 + 384,
            "gather --x 5x4 --indices 0": 0,
        }.items():
            with self.subTest(words):
                self.assertEqual(self.bench(words)[0]["bytes"], count)

    def test_the_rates_follow_from_the_time(self) -> None:
        (result,) = self.bench(f"{ROWS} --distribution zipf --align 64")
        self.assertEqual(result["variant"], self.explain(ROWS)["variant"])
        self.assertAlmostEqual(result["gbps"], result["bytes"] / result["time_us"] / 1e3)
        self.assertAlmostEqual(result["of_copy"], result["gbps"] / result["copy_gbps"])

    def test_times_all_variants_that_serve(self) -> None:
        facts = self.explain(ROWS)
        timed = [result["variant"] for result in self.bench(f"{ROWS} --variant all")]
        self.assertCountEqual(timed, [facts["variant"], *facts["other_variants"]])

    def test_without_shapes_it_takes_the_examples(self) -> None:
        (variant,) = self.explain("tensor_gather --variant empty")["variants"]
        header, row = self.output_of("bench tensor_gather --variant empty --time 0").splitlines()
        self.assertRegex(header, r"variant +threads +time \(us\) +bytes +GB/s +copy +of copy +call")
        self.assertTrue(row.startswith("empty ") and row.endswith(variant["example"]), row)

    def test_a_failed_call_fails_the_command(self) -> None:
        result = rankfold("bench gather --x 0x4 --indices 3")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("indices[0]", result.stderr)


class Usage(CommandTest):
    def test_each_help_leads_to_the_flags(self) -> None:
        self.assertIn("explain", self.output_of("--help"))
        self.assertIn("tensor_gather --help", self.output_of("bench --help"))
        self.assertIn("tensor_gather --help", self.output_of("explain --help"))
        self.assertIn("--time", self.output_of("bench tensor_gather --help"))
        self.assertIn("--window", self.output_of("explain tensor_max_pool -h"))

    def test_bad_flags_are_named(self) -> None:
        pool = "explain max_pool --x 2x3x8x8"
        for words, cause in {
            "bench tensor_sort": "choose from tensor_gather",
            "bench --x 4": "the op is missing",
            "bench tensor_gather --axis 1": "--axis needs --x",
            "bench tensor_gather --variant fastest": "--variant is 'fastest'",
            "explain gather --x": "--x needs a value",
            "explain gather --x 4y4 --indices 1": "--x is '4y4'",
            "explain gather --x 1x1x1x1x1x1x1x1x1 --indices 1": "--x is",
            "explain gather --x -4 --indices 1": "--x: ",
            "explain gather --x 4": "--indices is required",
            "explain gather_elements --x 4x4 --indices 4": "--indices: ",
            "explain scatter_flat --x 4 --indices 4 -d byte --reduction add": "--reduction: ",
            "bench gather --x 999999999x999999 --indices 1": "--x and the other tensors take",
            f"bench {ROWS} --memory cuda": "bench/gpu/run",
            "bench tensor_gather --memory cuda": "bench/gpu/run",
            "bench tensor_gather --variant cuda_rows": "--variant is 'cuda_rows'",
            f"explain {ROWS} --memory disk": "--memory is 'disk'",
            f"explain {ROWS} --variant cuda_rows": "--variant: ",
            f"bench {ROWS} -n 2": "'-n'",
            f"bench {ROWS} --time nan": "--time is 'nan'",
            f"explain {ROWS} --time 1": "'--time'",
            f"explain {ROWS} --x 4": "--x is given twice",
            f"explain {ROWS} --json=1": "--json takes no value",
            f"explain {ROWS} --axis 2": "--axis: ",
            f"explain {ROWS} --threads 0": "--threads is '0'",
            f"explain {ROWS} -d f33": "--datatype: ",
            f"explain {ROWS} --index-dtype u8": "--index-dtype: ",
            f"explain {ROWS} --out-of-range panic": "--out-of-range is 'panic'",
            f"explain {ROWS} --x-strides 1": "--x-strides is '1'",
            f"explain {ROWS} --out-strides 1,1": "--out-strides: ",
            f"explain {ROWS} --variant fastest": "--variant: ",
            f"explain {ROWS} --variant all": "explain takes one",
            f"explain {ROWS} --window 2": "--window does not apply to gather",
            pool: "either --window or --global",
            f"{pool} --window 9x9": "--window: ",
            f"{pool} --window 2x2 --strides 2": "--strides is '2'",
            f"{pool} --window 2x2 --pads 1x1 --padding same": "--padding: ",
        }.items():
            with self.subTest(words):
                result = rankfold(words)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
