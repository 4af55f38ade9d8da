add_library(rankfold_tool_tensor STATIC command.cpp flags.cpp output.cpp reach.cpp request.cpp
                                        timing.cpp workload.cpp)
# These are not timed, and are slow to optimise.
set_source_files_properties(command.cpp flags.cpp output.cpp request.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(rankfold_tool_tensor PUBLIC rankfold_measure rankfold_ops
                                           PRIVATE rankfold nlohmann_json::nlohmann_json)
