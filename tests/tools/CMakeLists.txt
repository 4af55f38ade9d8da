find_package(nlohmann_json REQUIRED)

rankfold_test(tools_test
  SOURCES info_test.cpp run_end_test.cpp run_output_test.cpp run_start_test.cpp shell.cpp
  USES rankfold_tool_run nlohmann_json::nlohmann_json
  LABEL processes)
target_compile_definitions(tools_test PRIVATE RANKFOLD_BIN_DIR="$<TARGET_FILE_DIR:rankfold_cli>")
add_dependencies(tools_test rankfold_cli)
