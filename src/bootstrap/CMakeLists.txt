# Only PMIx's headers are used: the library is loaded when a job needs it.
option(RANKFOLD_WITH_PMIX "Let mpirun and srun carry a job's secret, if PMIx is found" ON)
pkg_check_modules(pmix QUIET pmix)
set(pmix_source launchers/pmix_absent.cpp)
if(RANKFOLD_WITH_PMIX AND pmix_FOUND)
  set(pmix_source launchers/pmix.cpp)
endif()

rankfold_layer(bootstrap
               SOURCES dial.cpp doorman.cpp gate.cpp host_probe.cpp introduction.cpp job_key.cpp
                       knock.cpp launch_environment.cpp line.cpp meet.cpp meeting.cpp
                       rendezvous.cpp roster.cpp secret.cpp store.cpp terms.cpp unique_id.cpp venue.cpp
                       launchers/hydra.cpp launchers/launcher.cpp launchers/notice_board.cpp
                       launchers/open_mpi.cpp launchers/rankfold_run.cpp launchers/slurm.cpp
                       launchers/torchrun.cpp ${pmix_source}
               USES rankfold_os PkgConfig::sodium ${CMAKE_DL_LIBS})
target_include_directories(rankfold_bootstrap SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
