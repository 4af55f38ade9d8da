target_sources(indexed_tests PRIVATE index_kernels_test.cpp shapes_test.cpp)
