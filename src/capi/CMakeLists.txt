add_library(rankfold SHARED boundary.cpp collectives.cpp communicators.cpp memory.cpp names.cpp
                            recent_plans.cpp requests.cpp sharded.cpp tensors.cpp)
add_library(rankfold::rankfold ALIAS rankfold)
target_include_directories(rankfold PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(rankfold PRIVATE rankfold_comm rankfold_ops rankfold_sharded)
target_precompile_headers(rankfold REUSE_FROM layer_header)

# The library is never unloaded, since its thread may still be running.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rankfold PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(rankfold PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
