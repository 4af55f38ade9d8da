rankfold_layer(os
               SOURCES descriptor.cpp doorbell.cpp fork.cpp lifeline.cpp local_socket.cpp
                       shared_memory.cpp
               USES rankfold_base Threads::Threads)
