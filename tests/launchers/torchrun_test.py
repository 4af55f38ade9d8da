"""The real torchrun, if it is on PATH. Even one host is a namespace here."""

import shlex
import subprocess

from support import WORKER, Host, JobTest, main, results


class Torchrun(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.program = self.require("torchrun")
        self.hosts = self.make_hosts()

    def torchrun(self, host: Host, flags: str, *words: str) -> subprocess.Popen[str]:
        return self.start(*host.enter, self.program, "--no-python", *flags.split(), *words)

    def test_one_host_with_a_restart(self) -> None:
        program = shlex.join([*WORKER, "create", "tcp"])
        # In the first attempt rank 0 waits in vain.
        script = f"[ $TORCHELASTIC_RESTART_COUNT$RANK != 01 ] && exec {program}"
        flags = "--standalone --nproc-per-node=2 --max-restarts=1"
        job = self.torchrun(self.hosts[0], flags, "sh", "-c", script)
        self.expect_lines(results(2, 1) + 2 * ["0 TCP sockets"], job)

    def test_two_hosts(self) -> None:
        self.make_key_file()
        flags = "--nnodes=2 --master-addr=alpha --node-rank={} --nproc-per-node={}"
        agents = [
            self.torchrun(host, flags.format(index, 2 - index), *WORKER, "create", "create")
            for index, host in enumerate(self.hosts)
        ]
        self.expect_lines(2 * results(3, 2), *agents)


main()
