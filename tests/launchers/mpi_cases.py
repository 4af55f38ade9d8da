"""What must hold under the real launcher of each MPI. Even one host is a namespace here."""

import ctypes.util
import os
import subprocess

import support
from support import WORKER, Host, results


class MpiCases(support.JobTest):
    # Debian's names. TEST_MPI_LAUNCHER and TEST_MPI_LIBRARY lead to another installation.
    launcher_name: str
    library_name: str

    def setUp(self) -> None:
        super().setUp()
        self.launcher = self.require(os.getenv("TEST_MPI_LAUNCHER", self.launcher_name))
        self.alpha, self.beta = self.make_hosts()

    def flags(self, other: Host | None) -> list[str]:
        """For three ranks: all on alpha, or the last on the other host."""
        raise NotImplementedError

    def on_one_host(self, *words: str) -> subprocess.Popen[str]:
        return self.start(*self.alpha.enter, self.launcher, *self.flags(None), *words)

    def on_two_hosts(self, *words: str) -> subprocess.Popen[str]:
        return self.start(*self.alpha.enter, self.launcher, *self.flags(self.beta), *words)

    def mpi_init(self) -> str:
        library = os.getenv("TEST_MPI_LIBRARY") or ctypes.util.find_library(self.library_name)
        if library is None:
            self.skipTest(f"lib{self.library_name} is not installed")
        return f"mpi={library}"

    def test_jobs_on_one_host_stay_apart_and_open_no_port(self) -> None:
        jobs = [self.on_one_host(*WORKER, "create", "create", "tcp") for _ in range(2)]
        for job in jobs:
            self.expect_lines(2 * results(3, 1) + 3 * ["0 TCP sockets"], job)

    def test_two_hosts_need_no_secret(self) -> None:
        self.expect_lines(2 * results(3, 2), self.on_two_hosts(*WORKER, "create", "create"))

    def test_creation_before_mpi_init(self) -> None:
        steps = ["create", self.mpi_init(), "barrier", "create", "finalize"]
        self.expect_lines(2 * results(3, 2), self.on_two_hosts(*WORKER, *steps))

    def test_creation_after_mpi_init(self) -> None:
        steps = [self.mpi_init(), "create", "barrier", "finalize", "create"]
        self.expect_lines(2 * results(3, 2), self.on_two_hosts(*WORKER, *steps))

    def test_absent_rank_0_is_named_and_mpi_goes_on(self) -> None:
        steps = [self.mpi_init(), "skip=0", "try=0.2", "barrier", "finalize"]
        output = self.output_of(self.on_two_hosts(*WORKER, *steps))
        self.assertEqual(output.count("waiting for rank 0 to join"), 2, output)

    def test_a_creation_that_timed_out_can_be_tried_again(self) -> None:
        mark = self.folder / "gave_up"
        steps = ["only=2", "try=0.1", "only=2", f"touch={mark}", f"await={mark}", "create"]
        output = self.output_of(self.on_two_hosts(*WORKER, *steps))
        self.assertIn("rank 2 timed out after 0.1 s waiting for rank 0", output)
        self.assertEqual(output.count("sum 6"), 3, output)

    def test_rendezvous_takes_the_launchers_place(self) -> None:
        given = ["env", "RANKFOLD_RENDEZVOUS=alpha:7000"]
        output = self.output_of(self.on_two_hosts(*given, *WORKER, "try"))
        self.assertEqual(output.count("needs a secret"), 3, output)
        self.make_key_file()
        self.expect_lines(results(3, 2), self.on_two_hosts(*given, *WORKER, "create"))
