"""`rankfold run`, started once on each host. On loopback, labels tell the hosts apart."""

import re
import signal
import subprocess
from pathlib import Path

from support import COMMAND, WORKER, JobTest, address_of, main, results

CREATE = [*WORKER, "create"]
BRIEF = {"RANKFOLD_TIMEOUT": 0.3}


class RunAcrossHosts(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = self.reserve_port()
        self.variables["RANKFOLD_SECRET"] = "swordfish"

    def host(
        self, index: int, total: int, *words: object, ranks: int = 1, **variables: object
    ) -> subprocess.Popen[str]:
        flags = f"-n {ranks} --no-pin --hosts-total {total} --host-index {index} --rendezvous"
        return self.start(
            *[COMMAND, "run", *flags.split(), address_of(self.port), *(words or ["true"])],
            RANKFOLD_HOST_LABEL=index,
            **variables,
        )

    def test_hosts_may_differ_in_ranks_and_create_repeatedly(self) -> None:
        hosts = [self.host(i, 2, *CREATE, "create", ranks=k) for i, k in enumerate((3, 5))]
        self.expect_lines(2 * results(8, 2)[:3], hosts[0])
        self.expect_lines(2 * results(8, 2)[3:], hosts[1])

    def test_hosts_may_start_in_any_order(self) -> None:
        for order in ((0, 2, 1), (2, 0, 1), (1, 2, 0)):
            hosts = []
            for index in order:
                if hosts:
                    self.await_meeting(hosts[-1])
                hosts.append(self.host(index, 3, *CREATE))
            self.expect_lines(results(3, 3), *hosts)

    def test_tags_and_failures_name_the_rank_in_the_job(self) -> None:
        script = "echo $RANKFOLD_LOCAL_RANK/$RANKFOLD_WORLD_SIZE; exit $((RANKFOLD_RANK / 3 * 7))"
        first, second = (
            self.host(index, 2, "--tag-output", "sh", "-c", script, ranks=2) for index in (0, 1)
        )
        self.expect_lines(["[0] 0/4", "[1] 1/4"], first)
        output, errors = second.communicate(timeout=60)
        self.assertEqual(sorted(output.splitlines()), ["[2] 0/4", "[3] 1/4"])
        self.assertRegex(errors, r"rank 3 \(pid \d+\) exited with status 7")
        self.assertEqual(second.returncode, 7)

    def test_ranks_get_a_fresh_name_and_secret(self) -> None:
        show = ["sh", "-c", "echo $RANKFOLD_JOB $RANKFOLD_SECRET"]
        jobs = [self.output_of(self.host(0, 2, *show), self.host(1, 2, *show)) for _ in range(2)]
        first, second = (set(job.split()) for job in jobs)
        self.assertEqual((len(first), len(second), first & second), (2, 2, set()))
        self.assertNotIn("swordfish", first)

    def test_a_rank_that_exits_instead_of_joining_is_named(self) -> None:
        hosts = [self.host(i, 2, *WORKER, "skip=3", "create", ranks=2) for i in (0, 1)]
        self.expect_failure("rank(s [01, ]+| )3 exited", hosts[1])

    def test_duplicate_host(self) -> None:
        for twice in (0, 1):
            hosts = [self.host(index, 3) for index in (0, 1, twice)]
            self.expect_failure(f"duplicate host: two callers joined as host {twice}", *hosts)

    def test_differing_numbers_of_hosts(self) -> None:
        hosts = [self.host(0, 2), self.host(1, 3)]
        self.expect_failure("number of hosts: host 0 has 2, host 1 has 3", *hosts)

    def test_absent_host(self) -> None:
        self.expect_failure("waiting for hosts 1, 2 to join", self.host(0, 3, **BRIEF))
        self.expect_failure("waiting for host 0 .* nobody listens", self.host(1, 2, **BRIEF))

    def test_port_in_use(self) -> None:
        self.port.listen()
        self.expect_failure(
            f"port {self.port.getsockname()[1]} is in use", self.host(0, 2, **BRIEF)
        )

    def test_too_many_ranks(self) -> None:
        hosts = [self.host(index, 2, ranks=600) for index in (0, 1)]
        self.expect_failure("1200 ranks in all; the most is 1024", *hosts)

    def test_wrong_secret_fails_without_disturbing_the_job(self) -> None:
        first = self.host(0, 2, *CREATE)
        self.await_meeting(first)
        self.expect_failure("another secret", self.host(1, 2, RANKFOLD_SECRET="tuna", **BRIEF))
        self.expect_lines(results(2, 2), first, self.host(1, 2, *CREATE))

    def test_missing_secret_gives_a_command_that_works(self) -> None:
        self.variables |= {"RANKFOLD_SECRET": "", "HOME": str(self.folder / "it's home")}
        errors = self.host(0, 2).communicate(timeout=60)[1]
        command = re.search(r"needs a secret.*RANKFOLD_SECRET.* with: (.*)", errors)
        self.assertIsNotNone(command, errors)
        self.output_of(self.start("sh", "-c", command[1]))
        key = Path(self.variables["HOME"], ".config/rankfold/key").read_text()
        hosts = [self.host(0, 2, *CREATE), self.host(1, 2, *CREATE, RANKFOLD_SECRET=key)]
        self.expect_lines(results(2, 2), *hosts)

    def test_ctrl_c_ends_the_wait(self) -> None:
        for index in (0, 1):
            host = self.host(index, 2)
            self.await_meeting(host)
            host.send_signal(signal.SIGINT)
            self.assertEqual(host.wait(60), -signal.SIGINT)

    def test_bad_flags(self) -> None:
        for flags, pattern in {
            "--hosts-total 2": "--host-index",
            "--host-index 0": "--hosts-total",
            "--rendezvous 127.0.0.1:1": "--hosts-total",
            "--hosts-total 2 --host-index 0": "needs --rendezvous",
            "--hosts-total 2 --host-index 2": "from 0 to 1",
            "--hosts-total 2 --host-index 0 --rendezvous 127.0.0.1": "HOST:PORT",
        }.items():
            process = self.start(COMMAND, "run", "-n1", *flags.split(), "true")
            self.expect_failure(pattern, process)
            self.assertEqual(process.returncode, 2)

    def test_a_job_of_one_host_opens_no_port(self) -> None:
        self.variables |= {"RANKFOLD_SECRET": "", "RANKFOLD_RENDEZVOUS": address_of(self.port)}
        flags = ["-n2", "--hosts-total=1", "--host-index=0"]
        job = self.start(COMMAND, "run", *flags, *CREATE, "tcp")
        self.expect_lines(results(2, 1) + 2 * ["0 TCP sockets"], job)

    def test_rendezvous_name_that_is_loopback_on_its_own_host(self) -> None:
        flags = ["--no-pin", "--hosts-total=2", "--rendezvous=alpha:7000"]
        hosts = [
            self.start(*host.enter, COMMAND, "run", "-n2", f"--host-index={i}", *flags, *CREATE)
            for i, host in enumerate(self.make_hosts())
        ]
        self.expect_lines(results(4, 2), *hosts)


main()
