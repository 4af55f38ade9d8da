target_sources(rankfold_kernels PRIVATE gather_kernels.cpp)
rankfold_kernel_sources(cell_kernels.cpp row_kernels.cpp vector_kernels.cpp)
