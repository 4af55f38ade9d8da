"""Fortran callers, and programs from elsewhere."""

import os
import re
import subprocess
from pathlib import Path

from jobs import COLLECTIVES, FAMILY, LAUNCHER, MpiJobTest
from support import PATIENCE, main

HERE = Path(__file__).parent

# The lines of hpcc's input file: a matrix of order 200 in blocks of 32, on 2 x 2 ranks.
HPCC_INPUT = "- - unused 8 1 200 1 32 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0"


class Programs(MpiJobTest):
    def require_debians_open_mpi(self):
        if FAMILY != "openmpi" or not LAUNCHER.startswith("/usr/bin/"):
            self.skipTest("Debian builds it for its own Open MPI")

    def test_each_fortran_binding_is_covered(self):
        # An MPI's modules may suit only the gfortran that built them.
        gfortran = self.require(os.getenv("FC", "gfortran"))
        launcher = Path(LAUNCHER)
        compiler = self.require(launcher.with_name(launcher.name.replace("mpiexec", "mpifort")))
        variables = self.variables | {"OMPI_FC": gfortran, "MPICH_FC": gfortran}
        for binding in ("HEADER", "MODULE", "MODULE_F08"):
            with self.subTest(binding):
                flags = ["-fallow-argument-mismatch", "-w", f"-D{binding}", "-o", binding]
                run_path = f"-Wl,-rpath,{launcher.parents[1]}/lib"
                build = [compiler, *flags, run_path, HERE / "collectives.F90"]
                subprocess.run(build, cwd=self.folder, env=variables, check=True, timeout=PATIENCE)
                ending = self.succeed(self.folder / binding)
                self.assertEqual(ending.totals(), (20, 0))
                self.assertEqual(set(ending.handled()), set(COLLECTIVES.split()))

    def test_mpi4py(self):
        self.require_debians_open_mpi()
        if not Path("/usr/lib/python3/dist-packages/mpi4py").exists():
            self.skipTest("python3-mpi4py is not installed")
        ending = self.succeed("/usr/bin/python3", "-B", HERE / "with_mpi4py.py")
        self.assertEqual(ending.totals()[1], 0)
        self.assertLessEqual({"Allreduce", "Alltoallv", "Gatherv", "Scan"}, set(ending.handled()))

    def test_hpcc_passes_its_own_checks(self):
        self.require_debians_open_mpi()
        (self.folder / "hpccinf.txt").write_text("\n".join(HPCC_INPUT.split()) + "\n")
        ending = self.succeed(self.require("hpcc"), ranks=4)
        report = (self.folder / "hpccoutf.txt").read_text()
        figures = dict(re.findall(r"^(\w+)=(\S+)$", report, re.M))
        self.assertEqual(figures["Success"], "1")
        self.assertEqual(figures["HPL_N"], "200")
        self.assertEqual(figures["MPIRandomAccess_Errors"], "0")
        self.assertLess(float(figures["MPIFFT_maxErr"]), 1e-12)
        self.assertIn("PASSED", report)
        self.assertNotIn("FAILED", report)
        self.assertLessEqual({"Allreduce", "Alltoall", "Bcast", "Reduce"}, set(ending.handled()))


main()
