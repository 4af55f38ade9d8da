"""Correct programs get the host's results, from rankfold."""

from jobs import COLLECTIVES, FAMILY, PROGRAM, MpiJobTest
from support import main


class Results(MpiJobTest):
    def test_random_calls_of_every_collective(self):
        ending = self.succeed(PROGRAM, "random_calls", "self")
        self.assertEqual(ending.totals(), (1600, 0))
        names = set(COLLECTIVES.split())
        if FAMILY == "mpich":
            names |= {f"{name}_c" for name in names - {"Barrier"}}
        self.assertLessEqual(names, set(ending.handled()))

    def test_every_op_and_type_and_odd_descriptions(self):
        scenarios = ["every_op_and_type", "top_bits", "fortran_90_types", "records_at_bottom"]
        scenarios += ["blocks_of_one_array", "empty_types_and_null_buffers", "progress"]
        scenarios += ["bytes_around_bottom"]
        self.assertEqual(self.succeed(PROGRAM, *scenarios).totals()[1], 0)

    def test_sums_are_the_canonical_fold_when_linked_first(self):
        scenarios = ["canonical_sums", "few_random_calls"]
        ending = self.succeed(f"{PROGRAM}_linked", *scenarios, ranks=7, preload="")
        self.assertEqual(ending.totals(), (162, 0))

    def test_threads(self):
        self.assertEqual(self.succeed(PROGRAM, "threads", ranks=2).totals(), (180, 0))

    def test_attribute_callbacks_may_communicate(self):
        ending = self.succeed(PROGRAM, "sums_while_freeing", "send_while_finalizing")
        self.assertEqual(ending.totals(), (1, 2))

    def test_communicators_come_and_go(self):
        self.assertEqual(self.succeed(PROGRAM, "churn", ranks=4).totals(), (60, 12))


main()
