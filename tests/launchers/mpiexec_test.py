"""MPICH's mpiexec."""

import shlex

import mpi_cases
from support import WORKER, Host, main, results


class Mpiexec(mpi_cases.MpiCases):
    launcher_name = "mpiexec.mpich"
    library_name = "mpich"

    def flags(self, other: Host | None) -> list[str]:
        # Over UCX's TCP, MPICH 4.0's MPI_Finalize sometimes hangs.
        self.variables["UCX_TLS"] = "self,sm"
        if other is None:
            return ["-n", "3"]
        agent = ["-launcher", "ssh", "-launcher-exec", str(self.make_ssh(other))]
        return [*agent, "-hosts", f"alpha:2,{other.name}:1", "-n", "3"]

    def test_ranks_that_cannot_see_the_proxy(self) -> None:
        job = self.on_one_host("unshare", "--pid", "--fork", *WORKER, "create")
        self.expect_lines(results(3, 1), job)

    def test_a_second_program_finds_the_socket_closed_and_asks_for_a_rendezvous(self) -> None:
        program = shlex.join([*WORKER, "try"])
        output = self.output_of(self.on_two_hosts("sh", "-c", f"{program}; {program}"))
        self.assertEqual(output.count("sum 6"), 3, output)
        self.assertEqual(output.count("set RANKFOLD_RENDEZVOUS=HOST:PORT"), 3, output)


main()
