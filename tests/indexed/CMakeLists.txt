add_library(indexed_test_support STATIC support/data.cpp support/random_calls.cpp
                                        support/reference.cpp support/trial.cpp)
target_include_directories(indexed_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(indexed_test_support PRIVATE -O1)
target_link_libraries(indexed_test_support PUBLIC rankfold_ops rankfold_reference GTest::gtest)

rankfold_test(indexed_tests LABEL indexed threads USES indexed_test_support rapidcheck
              TIMEOUT 300 SOURCES lowering_test.cpp variants_test.cpp)
add_subdirectory(gather)
add_subdirectory(scatter)
add_subdirectory(pool)
