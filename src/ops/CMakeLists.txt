rankfold_layer(ops
               SOURCES call.cpp index_errors.cpp kernel_table.cpp layout.cpp lower_indexed.cpp
                       lower_pool.cpp overlap.cpp plan.cpp planner.cpp problems.cpp team.cpp
               USES rankfold_device rankfold_kernels rankfold_os)
add_subdirectory(gather)
add_subdirectory(scatter)
add_subdirectory(pool)
add_subdirectory(device)
