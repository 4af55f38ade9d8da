"""Open MPI's mpirun."""

import json
import shlex

import mpi_cases
from support import COMMAND, WORKER, Host, main, results


class Mpirun(mpi_cases.MpiCases):
    launcher_name = "mpirun.openmpi"
    library_name = "mpi"

    def flags(self, other: Host | None) -> list[str]:
        self.variables |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp"}
        common = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3"]
        if other is None:
            return common
        facts = json.loads(self.output_of(self.start(COMMAND, "info", "--json")))
        if facts["pmix"].startswith("no"):
            self.skipTest(f"PMIx: {facts['pmix']}")
        agent = str(self.make_ssh(other))
        self.variables |= {"OMPI_MCA_plm_rsh_agent": agent, "PRTE_MCA_plm_ssh_agent": agent}
        return [*common, "--host", f"alpha:2,{other.name}:1"]

    def test_one_program_after_another(self) -> None:
        program = shlex.join([*WORKER, "create"])
        self.expect_lines(2 * results(3, 2), self.on_two_hosts("sh", "-c", f"{program}; {program}"))

    def test_its_pmix_server_in_the_part_of_sruns(self) -> None:
        script = f"""
            export SLURM_PROCID=$OMPI_COMM_WORLD_RANK SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NUM_NODES=2
            export SLURM_JOB_ID=4711 SLURM_STEP_ID=0 SLURM_STEP_NODELIST=alpha,beta
            unset OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE
            exec {shlex.join(WORKER)} create create"""
        self.expect_lines(2 * results(3, 2), self.on_two_hosts("sh", "-c", script))


main()
