rankfold_layer(comm
               SOURCES arguments.cpp ballot.cpp blocks.cpp communicator.cpp create.cpp establish.cpp
                       host_shrink.cpp join.cpp membership.cpp network_shrink.cpp planner.cpp
                       routes.cpp shrink.cpp split.cpp
                       device/collective.cpp device/device_script.cpp device/loan.cpp
                       device/staged.cpp device/through_host.cpp device/transfer.cpp
               USES rankfold_algorithms rankfold_async rankfold_network rankfold_observe)
