rankfold_layer(transport
               SOURCES shm/block_pool.cpp shm/direct.cpp shm/layout.cpp shm/shm_transport.cpp
               USES rankfold_os)
