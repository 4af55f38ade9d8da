rankfold_layer(sharded
               SOURCES conference.cpp courier.cpp gather.cpp loans.cpp mover.cpp partition.cpp
                       request.cpp route.cpp scatter.cpp scratch.cpp table.cpp terms.cpp view.cpp
               USES rankfold_comm rankfold_ops)
