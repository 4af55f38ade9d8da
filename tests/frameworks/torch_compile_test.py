"""torch.compile. RANKFOLD_TEST_COMPILER=inductor generates code too, which takes minutes."""

import os
from pathlib import Path

import torch
import torch.distributed as dist
from ranks import run_ranks
from torch._dynamo.convert_frame import input_codes
from torch._dynamo.testing import CompileCounterWithBackend
from torch.distributed import _functional_collectives as functional
from torch.nn.parallel import DistributedDataParallel
from training import assert_learns_as_one_process, new_model, train

import rankfold.torch
from torch_comparison import transformer

COMPILER = os.environ.get("RANKFOLD_TEST_COMPILER", "aot_eager")
LIMITS = {} if COMPILER == "aot_eager" else {"timeout": 300, "limit": 500}


def test_ddp_with_its_graph_split_at_the_buckets():
    def body(rank):
        compiler = CompileCounterWithBackend(COMPILER)
        dist._DEFAULT_FIRST_BUCKET_BYTES = 1 << 15  # Dynamo takes no smaller bucket than this.
        model = DistributedDataParallel(new_model(), bucket_cap_mb=0.05)
        losses = train(torch.compile(model, backend=compiler))
        assert compiler.frame_count > 1
        traced = {Path(code().co_filename).parent for code in input_codes.seen if code()}
        assert Path(transformer.__file__).parent in traced
        assert Path(rankfold.torch.__file__).parent not in traced
        return losses

    assert_learns_as_one_process(run_ranks(body, **LIMITS))


def test_collectives_inside_one_graph():
    def calls(x):
        world = dist.group.WORLD
        total = functional.all_reduce(x * 2, "sum", world)
        block = functional.reduce_scatter_tensor(total + x, "max", 0, world)
        whole = functional.all_gather_tensor(block - 1, 0, world)
        mixed = functional.all_to_all_single(whole * x, None, None, world) + 1
        dist.all_reduce(mixed)  # Dynamo rewrites this.
        return mixed * 3

    def body(rank, compiled):
        function = torch.compile(calls, backend=COMPILER, fullgraph=True) if compiled else calls
        return [function(torch.arange(8.0) * (rank - step)).tolist() for step in range(3)]

    expected = run_ranks(lambda rank: body(rank, compiled=False), backend="gloo")
    assert run_ranks(lambda rank: body(rank, compiled=True), **LIMITS) == expected
