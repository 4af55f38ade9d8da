rankfold_test(bench_test LABEL threads SOURCES fence_test.cpp measure_test.cpp plan_test.cpp
              USES rankfold_tool_bench Threads::Threads)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(script IN ITEMS command comparison gpu_script indexed_command indexed_comparison)
  add_test(NAME bench_${script}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py)
  set_tests_properties(bench_${script} PROPERTIES TIMEOUT 240 LABELS "bench_test;processes"
    ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench;BENCH_COMMAND=$<TARGET_FILE:rankfold_cli>")
endforeach()

if(RANKFOLD_BUILD_PYTHON)
  add_test(NAME bench_plot COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider
                                   ${CMAKE_CURRENT_SOURCE_DIR}/plot_test.py)
  set_tests_properties(bench_plot PROPERTIES TIMEOUT 240 LABELS "bench_test;external"
                                             ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench")
endif()
