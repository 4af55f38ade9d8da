find_package(nlohmann_json REQUIRED)

rankfold_test(tools_test
  SOURCES catalogue_test.cpp info_test.cpp run_end_test.cpp run_output_test.cpp run_start_test.cpp
          shell.cpp tuning_test.cpp
  USES rankfold_tool_run rankfold_tool_tune nlohmann_json::nlohmann_json
  LABEL processes)
target_compile_definitions(tools_test PRIVATE RANKFOLD_BIN_DIR="$<TARGET_FILE_DIR:rankfold_cli>"
                                              CUDA_SIMULATOR="$<TARGET_FILE:cuda_simulator>"
                                              RANKFOLD_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
add_dependencies(tools_test cuda_simulator rankfold_cli)
