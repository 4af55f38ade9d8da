"""Starts programs under one MPI, on hosts that are namespaces."""

import os
import re
import subprocess

import support

FAMILY = os.environ["TEST_MPI_FAMILY"]
LAUNCHER = os.environ["TEST_MPI_LAUNCHER"]
FRONT_END = os.environ["TEST_LIBRARY"]
PROGRAM = os.environ["TEST_PROGRAM"]
SHIM = os.environ["TEST_SHIM"]

COLLECTIVES = """Allgather Allgatherv Allreduce Alltoall Alltoallv Alltoallw Barrier Bcast Exscan
    Gather Gatherv Reduce Reduce_scatter Reduce_scatter_block Scan Scatter Scatterv"""


class Ending:
    """What a job printed."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        try:
            self.output, self.errors = process.communicate(timeout=support.PATIENCE)
        except subprocess.TimeoutExpired as error:
            raise AssertionError(f"{process.args} hangs, after: {error.stderr}") from None
        self.status = process.returncode

    def totals(self) -> tuple[int, int]:
        """Of handled calls, and of passed ones. There must be just one such line."""
        pattern = r"^rankfold: (\d+) calls handled, (\d+) passed to MPI$"
        lines = re.findall(pattern, self.errors, re.M)
        assert len(lines) == 1, self.errors
        return int(lines[0][0]), int(lines[0][1])

    def handled(self) -> dict[str, int]:
        rows = re.findall(r"^  MPI_(\w+) +(\d+) +\d+$", self.errors, re.M)
        return {name: int(calls) for name, calls in rows if calls != "0"}


class MpiJobTest(support.JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.alpha, self.beta = self.make_hosts()
        del self.variables["RANKFOLD_TIMEOUT"]

    def placement(self, ranks: int, hosts: int) -> list[str]:
        """On two hosts, the second has the last rank."""
        agent = self.make_ssh(self.beta)
        spread = f"alpha:{ranks - 1},beta:1"
        if FAMILY == "mpich":
            # Over UCX's TCP, MPICH 4.0's MPI_Finalize sometimes hangs.
            self.variables["UCX_TLS"] = "self,sm"
            remote = ["-launcher", "ssh", "-launcher-exec", agent, "-hosts", spread]
            return [*(remote if hosts == 2 else []), "-n", ranks]
        self.variables |= {
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,vader,tcp" if hosts == 2 else "self,vader",
            "OMPI_MCA_mpi_yield_when_idle": "1",
            "OMPI_MCA_odls_base_sigkill_timeout": "0",
            "OMPI_MCA_plm_rsh_agent": str(agent),
            "PRTE_MCA_plm_ssh_agent": str(agent),
        }
        common = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]
        return [*common, *(["--host", spread] if hosts == 2 else [])]

    def launch(self, *words, ranks=3, hosts=1, preload=FRONT_END, **settings) -> Ending:
        """Settings are the ranks' variables, less RANKFOLD_."""
        variables = [f"RANKFOLD_{name}={value}" for name, value in settings.items()]
        command = ["env", f"--chdir={self.folder}", f"LD_PRELOAD={preload} {SHIM}", *variables]
        placement = self.placement(ranks, hosts)
        return Ending(self.start(*self.alpha.enter, LAUNCHER, *placement, *command, *words))

    def succeed(self, *words, **options) -> Ending:
        ending = self.launch(*words, **{"STATS": 1} | options)
        self.assertEqual(ending.status, 0, ending.output + ending.errors)
        return ending

    def expect_end(self, pattern: str, *words, **options) -> None:
        ending = self.launch(*words, **options)
        self.assertRegex(ending.errors, pattern)
        self.assertNotEqual(ending.status, 0)
