target_sources(rankfold_kernels PRIVATE cells.cpp keys.cpp pool_kernels.cpp)
rankfold_kernel_sources(global_kernels.cpp pass_kernels.cpp small_pixel_kernels.cpp
                        small_row_kernels.cpp transfer_kernels.cpp)
