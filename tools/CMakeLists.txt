find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(rankfold_tool_run STATIC
  run/children.cpp run/cores.cpp run/hosts.cpp run/launcher.cpp run/line_sink.cpp
  run/output_forwarder.cpp run/signals.cpp run/spawner.cpp run/supervisor.cpp)
target_include_directories(rankfold_tool_run PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rankfold_tool_run PUBLIC rankfold_bootstrap PRIVATE Threads::Threads)

add_library(rankfold_tool_draft STATIC draft.cpp)
target_link_libraries(rankfold_tool_draft PUBLIC rankfold_os)

add_subdirectory(bench)
add_subdirectory(catalogue)
add_subdirectory(doctor)
add_subdirectory(tensor)
add_subdirectory(tune)

add_executable(rankfold_cli main.cpp catalogue/commands.cpp hlo/actions.cpp hlo/command.cpp
                            hlo/input_file.cpp info/command.cpp run/command.cpp)
set_target_properties(rankfold_cli PROPERTIES OUTPUT_NAME rankfold)
# Nothing here is hot, and both header libraries are slow to optimise.
target_compile_options(rankfold_cli PRIVATE -O0)
target_link_libraries(rankfold_cli PRIVATE rankfold rankfold_hlo rankfold_kernels rankfold_tool_bench
                                           rankfold_tool_catalogue rankfold_tool_doctor
                                           rankfold_tool_draft
                                           rankfold_tool_run rankfold_tool_tensor rankfold_tool_tune
                                           CLI11::CLI11 nlohmann_json::nlohmann_json)
