add_library(rankfold_proof STATIC call.cpp census.cpp meaning.cpp placements.cpp proof.cpp)
target_include_directories(rankfold_proof PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(rankfold_proof PUBLIC rankfold_algorithms rankfold_verifier)

add_library(rankfold_tool_catalogue STATIC coverage.cpp explain.cpp scale.cpp typed_call.cpp
                                           verify.cpp)
# Nothing here is hot.
target_compile_options(rankfold_tool_catalogue PRIVATE -O0)
target_link_libraries(rankfold_tool_catalogue
                      PUBLIC rankfold_proof
                      PRIVATE rankfold_kernels rankfold_measure rankfold_transport
                              nlohmann_json::nlohmann_json)
