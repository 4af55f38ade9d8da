# Reads and runs StableHLO, for the command and for the Python package.
set(loop_sources lanes/arithmetic.cpp lanes/conversions.cpp lanes/functions.cpp ops/dot.cpp)
add_library(rankfold_hlo STATIC ${loop_sources} report.cpp
  data/copy.cpp data/element.cpp data/npy.cpp data/storage.cpp data/tensor.cpp data/type.cpp
  lanes/formula.cpp lanes/sweep.cpp
  syntax/attribute.cpp syntax/custom_forms.cpp syntax/literal.cpp syntax/module.cpp
  syntax/parser.cpp syntax/scanner.cpp syntax/source.cpp
  lowering/collective.cpp lowering/grid.cpp lowering/lowering.cpp lowering/mesh.cpp
  lowering/tiling.cpp
  graph/block.cpp graph/body.cpp graph/builder.cpp graph/graph.cpp graph/rank.cpp graph/site.cpp
  ops/blas.cpp ops/checks.cpp ops/collectives.cpp ops/control.cpp ops/elementwise.cpp ops/gather.cpp
  ops/indexing.cpp ops/ops.cpp ops/padding.cpp ops/reduce.cpp ops/scatter.cpp ops/shapes.cpp
  ops/shards.cpp ops/slices.cpp ops/sort.cpp ops/windows.cpp program.cpp)
target_include_directories(rankfold_hlo PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rankfold_hlo PUBLIC rankfold fmt::fmt
                                   PRIVATE nlohmann_json::nlohmann_json Threads::Threads
                                           ${CMAKE_DL_LIBS})

# Its files share most of what they instantiate, so they build several times as fast together. The
# linter needs a command for each.
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  set_target_properties(rankfold_hlo PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 15)
endif()
set_source_files_properties(report.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(RANKFOLD_SANITIZE)
  target_compile_definitions(rankfold_hlo PRIVATE RF_HLO_BASELINE_ONLY)
  target_compile_options(rankfold_hlo PRIVATE -O0)
else()
  target_compile_options(rankfold_hlo PRIVATE -O2)
  # These change no result. They let loops with branches and square roots be vectorised.
  set_source_files_properties(${loop_sources} PROPERTIES COMPILE_OPTIONS
                              "-O3;-fno-math-errno;-fno-trapping-math")
endif()
