"""Which calls go to the host, and what is said about it."""

from jobs import PROGRAM, MpiJobTest
from support import main


class Routes(MpiJobTest):
    def test_what_rankfold_cannot_serve_is_passed_and_counted(self):
        ending = self.succeed(PROGRAM, "passed_calls")
        self.assertEqual(ending.totals(), (2, 5))
        self.assertEqual(ending.handled(), {"Allreduce": 1, "Barrier": 1})
        for line in ("2 passed: non-blocking", "1 passed: on an inter-", "2 passed: with memory"):
            self.assertIn(line, ending.errors)

    def test_a_late_rank_is_awaited_and_nothing_is_printed(self):
        ending = self.succeed(PROGRAM, "sum", "rank_1_is_hours_late", STATS=0)
        self.assertEqual(ending.output, "")
        self.assertNotIn("rankfold", ending.errors)

    def test_one_ranks_device_memory_sends_all_to_the_host(self):
        self.assertEqual(self.succeed(PROGRAM, "device_memory").totals(), (2, 3))

    def test_a_communicator_that_cannot_be_set_up_is_left_to_the_host(self):
        ending = self.succeed(PROGRAM, "no_descriptors")
        self.assertEqual(ending.totals(), (1, 4))
        self.assertRegex(ending.errors, "leaving a communicator of 3 ranks to MPI: .*open files")

    def test_but_not_if_sums_must_be_repeatable(self):
        self.expect_end("cannot set up a communicator", PROGRAM, "no_descriptors", MPI="repeatable")

    def fake_fabric(self, host):
        classes = self.folder / f"classes.{host.name}"
        host.shell(
            f"mkdir -p {classes}/cxi/cxi0; cp -a /sys/class/net {classes};"
            f"mount --bind {classes} /sys/class"
        )

    def expect_between_hosts(self, choice, totals, *scenarios, **settings):
        ending = self.succeed(PROGRAM, *scenarios, hosts=2, LOG="info", **settings)
        self.assertEqual(ending.totals(), totals)
        self.assertIn(f"a communicator of 3 ranks: {choice}", ending.errors)

    def test_between_hosts_rankfold_serves_unless_all_have_a_fabric(self):
        self.fake_fabric(self.alpha)
        self.expect_between_hosts("rankfold serves", (153, 0), "few_random_calls", "progress")
        self.fake_fabric(self.beta)
        self.expect_between_hosts("MPI serves their calls between hosts, where", (0, 1), "sum")
        self.expect_between_hosts("rankfold serves", (12, 0), "canonical_sums", MPI="repeatable")

    def test_one_host_keeps_only_calls_within_a_host(self):
        choice = "MPI serves their calls between hosts, as RANKFOLD_MPI asks"
        self.expect_between_hosts(choice, (400, 1), "sum", "self", MPI="one_host")


main()
