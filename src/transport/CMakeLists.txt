rankfold_layer(transport
               SOURCES mixed_transport.cpp networks.cpp shm/block_pool.cpp shm/direct.cpp
                       shm/layout.cpp shm/shm_transport.cpp stream/inbox.cpp stream/link.cpp
                       stream/outbox.cpp stream/stream_transport.cpp tcp/tcp_network.cpp
                       ucx/channel.cpp ucx/hub.cpp ucx/loader.cpp ucx/sideband.cpp
                       ucx/ucx_network.cpp
               USES rankfold_os ${CMAKE_DL_LIBS})
add_subdirectory(ucx/module)
