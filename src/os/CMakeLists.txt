rankfold_layer(os
               SOURCES address.cpp cpu_quota.cpp descriptor.cpp doorbell.cpp fork.cpp huge_pages.cpp
                       identity.cpp library.cpp lifeline.cpp local_socket.cpp peer_memory.cpp
                       reactor.cpp shared_heap.cpp shared_memory.cpp tcp_socket.cpp thread.cpp
                       thread_pool.cpp
               USES rankfold_base Threads::Threads ${CMAKE_DL_LIBS})
