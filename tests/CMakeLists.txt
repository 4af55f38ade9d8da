find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# rankfold_test(NAME SOURCES files... [USES targets...] [LABEL labels...] [TIMEOUT seconds]) makes
# the GoogleTest program NAME and registers each of its tests, with a time limit. NAME is always a
# label. CMakePresets.json says which other labels the sanitizers leave out. Tests with the label
# large never run at the same time.
function(rankfold_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "TIMEOUT" "LABEL;SOURCES;USES")
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 120)
  endif()
  add_executable(${name} ${test_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # The library is what must be fast; optimising test code fully only slows the build.
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${test_USES} GTest::gmock GTest::gtest_main)
  set(properties TIMEOUT ${test_TIMEOUT})
  if("large" IN_LIST test_LABEL)
    list(APPEND properties RESOURCE_LOCK memory)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES ${properties})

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
add_subdirectory(api)
add_subdirectory(tools)
add_subdirectory(bench)
add_subdirectory(cpp)
add_subdirectory(install)
