# The measuring code knows no collectives library, so bench/ can link it against MPI as well.
add_library(rankfold_measure STATIC case.cpp fence.cpp measure.cpp parse.cpp pattern.cpp
                                    workload.cpp)
target_include_directories(rankfold_measure PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(rankfold_measure PUBLIC rankfold_base PRIVATE rankfold_os rankfold_reference)

add_library(rankfold_measure_backend STATIC rankfold_backend.cpp)
target_link_libraries(rankfold_measure_backend PUBLIC rankfold_measure rankfold)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_library(rankfold_tool_bench STATIC command.cpp output.cpp plan.cpp sweep.cpp)
# Nothing here is timed, and both header libraries are slow to optimise.
target_compile_options(rankfold_tool_bench PRIVATE -O0)
target_link_libraries(rankfold_tool_bench PUBLIC rankfold_measure_backend CLI11::CLI11
                                          PRIVATE rankfold_algorithms rankfold_tool_run
                                                  nlohmann_json::nlohmann_json)
