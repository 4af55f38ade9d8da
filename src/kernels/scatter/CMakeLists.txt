target_sources(rankfold_kernels PRIVATE scatter_kernels.cpp)
# cell_kernels.cpp is compiled only once, but is unrolled by hand like the others.
rankfold_kernel_sources(cell_kernels.cpp narrow_kernels.cpp row_kernels.cpp select_kernel.cpp)
