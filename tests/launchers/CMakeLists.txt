rankfold_test(launchers_test SOURCES advice_test.cpp variables_test.cpp USES rankfold_tool_doctor)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(script IN ITEMS doctor mpiexec mpirun run_across_hosts torchrun without_launcher)
  add_test(NAME launchers_${script}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py)
  set_tests_properties(launchers_${script} PROPERTIES TIMEOUT 240 SKIP_RETURN_CODE 77
    LABELS "launchers_test;external"
    ENVIRONMENT "TEST_COMMAND=$<TARGET_FILE:rankfold_cli>;TEST_LIBRARY=$<TARGET_FILE:rankfold>")
endforeach()
