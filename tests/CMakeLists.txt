find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# rankfold_test(NAME SOURCES files... [USES targets...] [LABEL label] [TIMEOUT seconds]) makes the
# GoogleTest program NAME and registers each of its tests, with a time limit.
function(rankfold_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "LABEL;TIMEOUT" "SOURCES;USES")
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 120)
  endif()
  if(NOT test_LABEL)
    set(test_LABEL ${name})
  endif()
  add_executable(${name} ${test_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # The library is what must be fast; optimising test code fully only slows the build.
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${test_USES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT ${test_TIMEOUT} LABELS ${test_LABEL})
endfunction()

add_subdirectory(kernels)
add_subdirectory(unit)
add_subdirectory(api)
add_subdirectory(tools)
