rankfold_layer(comm
               SOURCES arguments.cpp ballot.cpp blocks.cpp communicator.cpp create.cpp join.cpp
                       membership.cpp planner.cpp shrink.cpp split.cpp terms.cpp
               USES rankfold_algorithms rankfold_async rankfold_bootstrap rankfold_observe)
