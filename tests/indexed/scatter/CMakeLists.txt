target_sources(indexed_tests PRIVATE shapes_test.cpp)
