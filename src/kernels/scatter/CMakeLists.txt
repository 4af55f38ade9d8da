target_sources(rankfold_kernels PRIVATE cell_kernels.cpp scatter_kernels.cpp)
rankfold_kernel_sources(narrow_kernels.cpp row_kernels.cpp select_kernel.cpp)
