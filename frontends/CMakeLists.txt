add_subdirectory(hlo)
add_subdirectory(mpi)
add_subdirectory(nccl)
