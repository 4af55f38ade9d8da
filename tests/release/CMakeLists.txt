find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(check abi layers)
  add_test(NAME release_${check}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${check}_test.py)
  set_tests_properties(release_${check} PROPERTIES TIMEOUT 120 LABELS "release;external"
                                                   ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endforeach()
