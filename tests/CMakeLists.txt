find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Test code is most of the build. So it is not optimised, and shares one precompiled header.
function(rankfold_test_code name)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name} PRIVATE -O0)
  # Programs and libraries would otherwise differ in a flag that the header depends on.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  if(NOT name STREQUAL test_header)
    target_precompile_headers(${name} REUSE_FROM test_header)
  endif()
endfunction()

file(CONFIGURE OUTPUT test_header.cpp CONTENT "")
add_library(test_header OBJECT ${CMAKE_CURRENT_BINARY_DIR}/test_header.cpp)
rankfold_test_code(test_header)
target_link_libraries(test_header PRIVATE GTest::gmock)
target_precompile_headers(test_header PRIVATE <gmock/gmock.h> <gtest/gtest.h> <chrono> <thread>)

# All that ThreadSanitizer needs.
add_custom_target(threaded_tests)

# rankfold_test(NAME SOURCES files... [USES targets...] [LABEL labels...] [TIMEOUT seconds]
# [FILTER pattern] [OPTIMISED]) makes the GoogleTest program NAME and registers each of its tests
# that the filter lets through, with a time limit. NAME is always a label. CMakePresets.json says
# which other labels the sanitizers look at. Tests with the label large never run at the same time.
# OPTIMISED is for tests with long loops.
function(rankfold_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "OPTIMISED" "FILTER;TIMEOUT" "LABEL;SOURCES;USES")
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 120)
  endif()
  if(NOT test_FILTER)
    set(test_FILTER *)
  endif()
  add_executable(${name} ${test_SOURCES})
  if(test_OPTIMISED)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_options(${name} PRIVATE -O1)
  else()
    rankfold_test_code(${name})
  endif()
  target_link_libraries(${name} PRIVATE ${test_USES} GTest::gmock GTest::gtest_main)
  set(properties TIMEOUT ${test_TIMEOUT})
  if("large" IN_LIST test_LABEL)
    list(APPEND properties RESOURCE_LOCK memory)
  endif()
  if("threads" IN_LIST test_LABEL)
    add_dependencies(threaded_tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       TEST_FILTER ${test_FILTER} PROPERTIES ${properties})

  # gtest_discover_tests flattens a list of labels, so they are set after it has run.
  set(label_script ${CMAKE_CURRENT_BINARY_DIR}/${name}_labels.cmake)
  list(PREPEND test_LABEL ${name})
  file(CONFIGURE OUTPUT ${label_script} @ONLY CONTENT [[
foreach(test IN LISTS @name@_TESTS)
  set_tests_properties("${test}" PROPERTIES LABELS "@test_LABEL@")
endforeach()
]])
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${label_script})
endfunction()

add_subdirectory(kernels)
add_subdirectory(indexed)
add_subdirectory(unit)
add_subdirectory(ucx)
add_subdirectory(api)
add_subdirectory(cuda)
add_subdirectory(tools)
add_subdirectory(launchers)
add_subdirectory(mpi)
add_subdirectory(bench)
add_subdirectory(cpp)
add_subdirectory(nccl)
add_subdirectory(hlo)
add_subdirectory(install)
add_subdirectory(model)
add_subdirectory(release)
add_subdirectory(soak)
if(RANKFOLD_BUILD_PYTHON)
  add_subdirectory(python)
  add_subdirectory(docs)
endif()

# `make fuzz` builds these with clang. They are named here only for the linter.
file(GLOB fuzz_sources fuzz/*.cpp)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(fuzz_sources PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(fuzz_sources PRIVATE RANKFOLD_HLO_CASES="")
target_link_libraries(fuzz_sources PRIVATE rankfold_hlo rankfold_network)
