rankfold_layer(os
               SOURCES cpu_quota.cpp descriptor.cpp doorbell.cpp fork.cpp huge_pages.cpp lifeline.cpp
                       local_socket.cpp peer_memory.cpp shared_heap.cpp shared_memory.cpp thread.cpp
                       thread_pool.cpp
               USES rankfold_base Threads::Threads)
