rankfold_layer(os SOURCES doorbell.cpp fork.cpp lifeline.cpp local_socket.cpp shared_memory.cpp
               USES rankfold_base Threads::Threads)
