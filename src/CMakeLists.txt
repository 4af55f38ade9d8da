add_subdirectory(base)
add_subdirectory(os)
add_subdirectory(kernels)
add_subdirectory(bootstrap)
