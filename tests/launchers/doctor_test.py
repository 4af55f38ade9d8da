"""`rankfold doctor` in real jobs. advice_test.cpp has the findings that cannot be staged."""

import os

from support import COMMAND, JobTest, main

DOCTOR = [COMMAND, "doctor", "--time=0"]
FIGURES = r" +\d+\.\d\d +\d+\.\d\d\n"


class Doctor(JobTest):
    def test_alone(self) -> None:
        report = self.output_of(self.start(*DOCTOR))
        self.assertIn("1 rank on 1 host, started by no launcher", report)
        self.assertIn("nothing to measure", report)

    def test_crowded_host(self) -> None:
        processor = min(os.sched_getaffinity(0))
        report = self.output_of(self.start("taskset", "-c", processor, *DOCTOR, "-n3"))
        self.assertIn("3 ranks on 1 host, started by rankfold run", report)
        self.assertRegex(report, r"\n0 +\S+ +1 +0-2\n")
        self.assertRegex(report, "within 0 +0 to 1 +shm" + FIGURES)
        self.assertIn("3 take turns on 1", report)

    def test_tcp_on_one_host(self) -> None:
        limit = ["prlimit", "--nofile=70:70"]
        report = self.output_of(self.start(*limit, *DOCTOR, "-n3", RANKFOLD_TRANSPORT="tcp"))
        for pair in ("0 to 1", "1 to 2", "2 to 0"):
            self.assertRegex(report, f"{pair} +{pair} +tcp{FIGURES}")
        advice = " ".join(report.split())
        for phrase in ("RANKFOLD_TRANSPORT leaves out shm", "over loopback", "open files"):
            self.assertIn(phrase, advice)

    def test_two_hosts(self) -> None:
        alpha, beta = self.make_hosts()
        beta.shell(f"{self.require('ip')} link set eth0 mtu 1400")
        self.make_key_file()
        run = [COMMAND, "run", "-n2", "--no-pin", "--hosts-total=2", "--rendezvous=alpha:7000"]
        # A rank with process ids of its own cannot be read.
        report = self.output_of(
            self.start(*alpha.enter, *run, "--host-index=0", *DOCTOR),
            self.start(*beta.enter, *run, "--host-index=1", "unshare", "-pf", *DOCTOR),
        )
        self.assertRegex(report, r"\n0 +alpha +\d+ +0, 1\n1 +beta +\d+ +2, 3\n")
        self.assertRegex(report, r"\n0 +eth0 +10.9.0.1/24 +10 +1500 +yes\n1 +eth0 +10.9.0.2/24 ")
        self.assertRegex(report, f"within 1 +2 to 3 +shm{FIGURES}0 to 1 +0 to 2 +tcp{FIGURES}")
        advice = " ".join(report.split())
        self.assertIn("different network namespaces", advice)
        self.assertIn("MTU of host 1 differs", advice)
        self.assertRegex(advice, "On hosts? (0, )?1 process_vm_readv is forbidden")
        self.assertNotIn("loopback", advice)

    def test_bad_time(self) -> None:
        self.expect_failure("--time must be", self.start(COMMAND, "doctor", "--time=-1"))


main()
