"""Wrong programs reach their error handler with rankfold's message."""

from pathlib import Path

from jobs import FAMILY, FRONT_END, PROGRAM, MpiJobTest
from support import main


class Failures(MpiJobTest):
    def test_a_handler_that_returns_gets_the_class_and_the_message(self):
        self.succeed(PROGRAM, "returned_mismatches", "returned_bad_arguments")

    def test_the_default_handler_ends_the_job(self):
        # Either of rank 1's peers may be the first to report, and ranks are named in order.
        message = r"rankfold: MPI_Allreduce: call 1: (?=.*count=4).*rank 1 called \w+\(count=6"
        self.expect_end(message, PROGRAM, "mismatch")

    def test_a_rank_finalizes_early(self):
        ending = self.succeed(PROGRAM, "errors_return", "sum", "rank_1_leaves")
        self.assertEqual(ending.output.count("returned: rankfold: MPI_Allreduce: "), 2)
        self.assertEqual(ending.output.count("rank 1"), 2, ending.output)

    def test_a_rank_finalizes_before_the_first_call(self):
        ending = self.succeed(PROGRAM, "errors_return", "rank_1_leaves")
        self.assertEqual(ending.output.count("but rank 1 called MPI_Finalize"), 2, ending.output)

    def test_a_timeout_names_the_absent_rank(self):
        message = "rankfold: MPI_Barrier: .*timed out.*ranks? 1"
        self.expect_end(message, PROGRAM, "sum", "rank_1_never_comes", TIMEOUT=600)

    def test_the_timeout_holds_in_the_first_call(self):
        message = "rankfold: MPI_Barrier: timed out after 600 s .* first call"
        self.expect_end(message, PROGRAM, "rank_1_never_comes", TIMEOUT=600)

    def test_bad_settings(self):
        self.expect_end('RANKFOLD_MPI is "x".*auto, repeatable, one_host', PROGRAM, "sum", MPI="x")
        self.expect_end("RANKFOLD_PROTOCOL.*ll128", PROGRAM, "sum", PROTOCOL="x")

    def test_the_library_for_the_other_mpi(self):
        other = "mpich" if FAMILY == "openmpi" else "openmpi"
        library = Path(FRONT_END).with_name(f"librankfold_mpi_{other}.so")
        if not library.exists():
            self.skipTest(f"there is no {library}")
        self.expect_end(f"needs librankfold_mpi_{FAMILY}.so", PROGRAM, "sum", preload=library)


main()
