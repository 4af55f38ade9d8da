rankfold_layer(comm
               SOURCES arguments.cpp ballot.cpp communicator.cpp create.cpp join.cpp membership.cpp
                       plan_cache.cpp shrink.cpp
               USES rankfold_algorithms rankfold_engine rankfold_bootstrap)
