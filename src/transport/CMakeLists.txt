rankfold_layer(transport
               SOURCES mixed_transport.cpp networks.cpp shm/block_pool.cpp shm/direct.cpp
                       shm/layout.cpp shm/shm_transport.cpp stream/inbox.cpp stream/link.cpp
                       stream/outbox.cpp stream/stream_transport.cpp tcp/tcp_network.cpp
               USES rankfold_os)
