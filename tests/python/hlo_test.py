"""`rankfold hlo` and rankfold.hlo, on programs that need no JAX."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from ranks import TIME_LIMIT, on_ranks

import rankfold

CASES = sorted((Path(__file__).parents[1] / "hlo" / "cases").iterdir())

# x @ w, with the contracted dimension on 2 ranks and the rows on 2.
PRODUCT = """
module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%x: tensor<4x6xf32>, %w: tensor<6x3xf32>) -> tensor<4x3xf32> {
    %0 = sdy.manual_computation(%x, %w)
        in_shardings=[<@mesh, [{"x"}, {"y"}]>, <@mesh, [{"y"}, {}]>]
        out_shardings=[<@mesh, [{"x"}, {}], unreduced={"y"}>] manual_axes={"x", "y"}
        (%a: tensor<2x3xf32>, %b: tensor<3x3xf32>) {
      %c = stablehlo.dot %a, %b : (tensor<2x3xf32>, tensor<3x3xf32>) -> tensor<2x3xf32>
      sdy.return %c : tensor<2x3xf32>
    } : (tensor<4x6xf32>, tensor<6x3xf32>) -> tensor<4x3xf32>
    return %0 : tensor<4x3xf32>
  }
}
"""
X, W = np.arange(24, dtype="f4").reshape(4, 6), np.arange(18, dtype="f4").reshape(6, 3)

SHIFT = """
func.func @shift(%x: tensor<1x2xi32>) -> tensor<1x2xi32> {
  %0 = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[0, 1], [1, 2]]>
      : tensor<2x2xi64>} : (tensor<1x2xi32>) -> tensor<1x2xi32>
  return %0 : tensor<1x2xi32>
}
"""

FOREVER = """
func.func @main(%x: tensor<i1>) -> tensor<i1> {
  %0 = stablehlo.while(%y = %x) : tensor<i1>
    cond { stablehlo.return %y : tensor<i1> } do { stablehlo.return %y : tensor<i1> }
  return %0 : tensor<i1>
}
"""


def identity(tensor):
    return f"!t = tensor<{tensor}>\nfunc.func @main(%x: !t) -> !t {{ return %x : !t }}"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `rankfold`, in a folder with the product's files."""
    monkeypatch.chdir(tmp_path)
    Path("product.mlir").write_text(PRODUCT)
    np.save("x.npy", X)
    np.save("w.npy", W)

    def run(line, status=0, text=None, **settings):
        job = subprocess.run(
            ["rankfold", *line.split()],
            input=text,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT,
        )
        assert job.returncode == status, job.stderr
        return job.stdout + job.stderr

    return run


RUN = "hlo run product.mlir --input x.npy --input w.npy"


@pytest.mark.parametrize("launcher", ["", "run -n 4 -- rankfold", "run -n 1 -- rankfold"])
def test_run_starts_its_ranks_or_joins_them(command, launcher):
    assert command(f"{launcher} {RUN} --output-dir a/b") == "a/b/result0.npy: tensor<4x3xf32>\n"
    np.testing.assert_array_equal(np.load("a/b/result0.npy"), X @ W)
    assert [path.name for path in Path("a/b").iterdir()] == ["result0.npy"]


def test_run_needs_no_blas_and_reads_a_pipe(command):
    command(RUN.replace("product.mlir", "-"), text=PRODUCT, RANKFOLD_BLAS="none")
    np.testing.assert_array_equal(np.load("result0.npy"), X @ W)
    assert 'RANKFOLD_BLAS is "x"' in command(RUN, 2, RANKFOLD_BLAS="x")


def test_run_reads_any_order_of_elements_and_bytes(command):
    np.save("x.npy", np.asfortranarray(X).astype(">f4"))
    with Path("w.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(W), version=(2, 0))
    command(RUN)
    np.testing.assert_array_equal(np.load("result0.npy"), X @ W)


@pytest.mark.parametrize(
    ("tensor", "array"),
    [
        ("complex<f64>", np.array(1 + 2j, ">c16")),
        ("2x0xi1", np.empty((2, 0), bool)),
        ("3xf16", np.arange(3, dtype=">f2")),
        ("3xbf16", np.arange(3).astype(ml_dtypes.bfloat16)),
        ("3xf8E5M2", np.arange(3).astype(ml_dtypes.float8_e5m2)),
        ("3xi4", np.arange(-2, 1).astype(ml_dtypes.int4)),
    ],
)
def test_every_kind_of_element_comes_back(command, tensor, array):
    np.save("result0.npy", array)
    command("hlo run - --input result0.npy", text=identity(tensor))
    native = array.dtype.newbyteorder("=") if array.dtype.byteorder == ">" else array.dtype
    for result in np.load("result0.npy").view(native), *rankfold.hlo.run(identity(tensor), array):
        assert result.dtype == native and np.array_equal(result, array)


def test_run_replaces_only_regular_files(command):
    os.mkfifo("result0.npy")
    assert "it is not a regular file" in command(RUN, 2)
    assert Path("result0.npy").is_fifo()


@pytest.mark.parametrize("threads", ["4x", "-3", "257"])
def test_a_bad_number_of_threads_is_named(monkeypatch, threads):
    monkeypatch.setenv("RANKFOLD_THREADS", threads)
    with pytest.raises(rankfold.Error, match=f'RANKFOLD_THREADS is "{threads}"'):
        rankfold.hlo.run(identity("3xf32"), np.ones(3, "f4"))


def test_run_refuses_bad_inputs_and_keeps_old_results(command):
    Path("result0.npy").write_text("old")
    assert "takes 2 inputs" in command("hlo run product.mlir --input x.npy", 2)
    assert "runs on 4 ranks (1 replica x 4 partitions), but the job has 2" in command(
        f"run -n 2 -- rankfold {RUN}", 2
    )
    assert "cannot make the folder" in command(f"{RUN} --output-dir x.npy/a", 2)
    np.save("w.npy", W.T.astype("f8"))
    assert command(RUN, 2) == (
        "rankfold: w.npy is float64 of shape [3, 6], but argument 1 of @main is tensor<6x3xf32>: "
        "float32 of shape [6, 3]\n"
    )
    Path("w.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    assert "w.npy is cut short" in command(RUN, 2)
    np.save("w.npy", np.array([None]))
    assert "and not numbers" in command(RUN, 2)
    Path("w.npy").unlink()
    assert "cannot read w.npy: No such file" in command(RUN, 2)
    os.truncate("product.mlir", 3 << 30)
    assert "larger than 2 GiB" in command(RUN, 2)
    assert Path("result0.npy").read_text() == "old"


def test_lower_prints_text_or_json(command):
    assert "inferred the smallest that is valid: 3 replicas" in command("hlo lower -", text=SHIFT)
    report = json.loads(command("hlo lower - --json --replicas 4 --partitions 1", text=SHIFT))
    assert report["collectives"][0]["receive_from"] == [-1, 0, 1, -1] and not report["inferred"]
    assert report == rankfold.hlo.lower(SHIFT, replicas=4, partitions=1)
    assert command("hlo lower - --replicas 2", 2, text=SHIFT).startswith("<stdin>:3:8: error: ")


def test_test_counts_cases_and_fails_for_unsupported_ones(command):
    assert ", 0 failed" in command(f"hlo test {' '.join(map(str, CASES))}")
    Path("mixed.mlir").write_text(
        "func.func @a() { stablehlo.rng\n return }\n// -----\nfunc.func @b() { return }"
    )
    output = command("hlo test mixed.mlir absent.mlir", 1)
    assert "FAIL mixed.mlir:1\nmixed.mlir:1:18: error: stablehlo.rng is not supported" in output
    assert output.endswith("1 passed, 2 failed (0 checks held)\n")


def test_python_starts_processes_and_takes_views():
    (result,) = rankfold.hlo.run(PRODUCT, X[::-1], W.tolist(), timeout=TIME_LIMIT)
    np.testing.assert_array_equal(result, X[::-1] @ W)


def test_python_joins_a_launcher(command):
    Path("job.py").write_text(
        "import numpy as np, rankfold, os\n"
        "(y,) = rankfold.hlo.run(open('product.mlir').read(), np.load('x.npy'), np.load('w.npy'))\n"
        "print(y[3, 2])"
    )
    assert command(f"run -n 4 -- {sys.executable} job.py").split() == [str((X @ W)[3, 2])] * 4


def test_a_runner_runs_often_on_values_of_each_rank():
    program = pickle.loads(pickle.dumps(rankfold.hlo.Program(SHIFT)))
    assert (program.ranks, program.results) == (3, [((3, 1, 2), "int32")])
    pmap = rankfold.hlo.Program(f"module @pmap_shift {{ {SHIFT} }}")
    each = np.arange(1, 7, dtype="i4").reshape(3, 1, 2)

    def body(comm):
        runner = program.bind(comm)
        results = runner(each) + runner([[8, 9]]) + pmap.bind(comm)(each[:, 0])
        return [result.tolist() for result in results]

    expected = (
        [[[0, 0]], [[1, 2]], [[3, 4]]],
        [[[0, 0]], [[8, 9]], [[8, 9]]],
        [[0, 0], [1, 2], [3, 4]],
    )
    assert on_ranks(3, body) == [list(expected)] * 3


def test_results_are_the_callers_own():
    (result,) = rankfold.hlo.run(identity("4x6xf32"), X)
    assert result.flags.writeable and not np.shares_memory(result, X)


def test_python_names_what_is_wrong():
    for arrays, message in [
        ((X,), r"takes 2 inputs \(tensor<4x6xf32>, tensor<6x3xf32>\), but got 1"),
        ((X, W.astype("i4")), r"input 1 is int32 of shape \[6, 3\], but .* tensor<6x3xf32>"),
    ]:
        with pytest.raises(rankfold.InvalidArgumentError, match=message):
            rankfold.hlo.run(PRODUCT, *arrays)
    for element, value in ("i32", 1.5), ("i4", 100), ("ui8", -1), ("f32", 1j), ("i1", 2):
        with pytest.raises(rankfold.InvalidArgumentError, match=f"but argument 0 .*<{element}>"):
            rankfold.hlo.run(identity(element), value)
    with pytest.raises(rankfold.InvalidArgumentError, match="runs on 4 ranks"):
        rankfold.hlo.Program(PRODUCT).bind()
    with pytest.raises(
        rankfold.InvalidArgumentError, match=r"<program>:1:8: error: .*\n.*\n {7}\^"
    ):
        rankfold.hlo.Program("module 7")


def test_an_endless_loop_can_be_interrupted():
    runner = rankfold.hlo.Program(FOREVER).bind()
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        runner(True)
    signal.signal(signal.SIGVTALRM, previous)
    assert not runner(False)[0]
    with pytest.raises(rankfold.TimeoutError):
        rankfold.hlo.run(FOREVER, True, timeout=0.5)
