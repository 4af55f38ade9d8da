target_sources(indexed_tests PRIVATE pool_test.cpp)
