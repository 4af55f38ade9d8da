"""Whole jobs whose variables are set by hand: rankfold's own, torchrun's and srun's."""

import subprocess

from support import WORKER, JobTest, address_of, main, private_loopback, results

BRIEF = {"RANKFOLD_TIMEOUT": 0.3}


class ByHand(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = self.reserve_port()
        self.variables |= {
            "RANKFOLD_SECRET": "swordfish",
            "RANKFOLD_RENDEZVOUS": address_of(self.port),
        }

    def rank(self, rank: int, size: int, **variables: object) -> subprocess.Popen[str]:
        place = {"RANKFOLD_RANK": rank, "RANKFOLD_WORLD_SIZE": size}
        return self.start(*WORKER, "create", **place, RANKFOLD_HOST_LABEL=rank % 2, **variables)

    def test_rank_0_may_come_last(self) -> None:
        early = [self.rank(rank, 3) for rank in (2, 1)]
        for process in early:
            self.await_meeting(process)
        self.expect_lines(results(3, 2), self.rank(0, 3), *early)

    def test_jobs_with_one_secret_stay_apart(self) -> None:
        other = address_of(self.reserve_port())
        first = [self.rank(rank, 3) for rank in (0, 2)]
        second = [self.rank(rank, 3, RANKFOLD_RENDEZVOUS=other) for rank in range(3)]
        self.expect_lines(results(3, 2), *second)
        self.expect_lines(results(3, 2), self.rank(1, 3), *first)

    def test_duplicate_rank(self) -> None:
        ranks = [self.rank(rank, 3) for rank in (0, 1, 1)]
        self.expect_failure("duplicate rank: two callers joined as rank 1", *ranks[1:])

    def test_differing_sizes(self) -> None:
        self.rank(0, 2)
        self.expect_failure("size .* rank 0 has 2, rank 1 has 3", self.rank(1, 3))

    def test_absent_rank(self) -> None:
        self.expect_failure("waiting for rank 1 to join", self.rank(0, 2, **BRIEF))

    def test_wrong_or_missing_secret(self) -> None:
        self.await_meeting(self.rank(0, 2))
        self.expect_failure("another secret", self.rank(1, 2, RANKFOLD_SECRET="tuna", **BRIEF))
        self.expect_failure("needs a secret", self.rank(1, 2, RANKFOLD_SECRET=""))


class TorchrunVariables(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = self.reserve_port()
        address, port = self.port.getsockname()
        self.variables |= {
            "TORCHELASTIC_RUN_ID": "none",
            "MASTER_ADDR": address,
            "MASTER_PORT": str(port - 1),
            "WORLD_SIZE": "2",
        }

    def test_one_host_needs_no_secret_and_no_port(self) -> None:
        ranks = [self.start(*WORKER, "create", "tcp", RANK=r, LOCAL_WORLD_SIZE=2) for r in (0, 1)]
        self.expect_lines(results(2, 1) + 2 * ["0 TCP sockets"], *ranks)

    def test_two_hosts_that_have_counted_different_restarts(self) -> None:
        self.make_key_file()
        self.variables["LOCAL_WORLD_SIZE"] = "1"
        ranks = [
            self.start(
                *WORKER, "create", RANK=r, RANKFOLD_HOST_LABEL=r, TORCHELASTIC_RESTART_COUNT=r
            )
            for r in (0, 1)
        ]
        self.expect_lines(results(2, 2), *ranks)

    def test_port_in_use_names_the_way_round_it(self) -> None:
        self.make_key_file()
        self.port.listen()
        rank = self.start(*WORKER, "create", RANK=0, LOCAL_WORLD_SIZE=1, **BRIEF)
        self.expect_failure("is in use .*; set RANKFOLD_RENDEZVOUS", rank)


class SrunVariables(JobTest):
    def test_two_steps_at_once_on_two_nodes(self) -> None:
        self.make_key_file()
        self.variables |= {
            "SLURM_JOB_ID": "4711",
            "SLURM_STEP_NUM_TASKS": "2",
            "SLURM_STEP_NUM_NODES": "2",
            "SLURM_STEP_NODELIST": private_loopback() + ".[7,9]",
        }
        ranks = [
            self.start(*WORKER, "create", SLURM_STEP_ID=step, SLURM_PROCID=r, RANKFOLD_HOST_LABEL=r)
            for r in (0, 1)
            for step in (0, 1)
        ]
        self.expect_lines(2 * results(2, 2), *ranks)


main()
