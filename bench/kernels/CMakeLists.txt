find_package(benchmark REQUIRED)

add_executable(fold_benchmark fold_benchmark.cpp)
target_link_libraries(fold_benchmark PRIVATE rankfold_kernels rankfold_reference
                                             benchmark::benchmark Threads::Threads)
