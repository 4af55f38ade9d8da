# Compiles several sources of a target as one. scripts/batches.py picks those that do not clash.
# CMake leaves out a source that has options of its own, such as a SIMD kernel.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

function(rankfold_batch_target target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  list(LENGTH sources count)
  if(count LESS 2)
    return()
  endif()
  list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
  execute_process(COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/batches.py ${sources}
                  OUTPUT_VARIABLE lines COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]*[|][^\n]*" batches "${lines}")
  set(number 0)
  foreach(batch IN LISTS batches)
    math(EXPR number "${number} + 1")
    string(REPLACE "|" ";" files "${batch}")
    set_source_files_properties(${files} TARGET_DIRECTORY ${target}
                                PROPERTIES UNITY_GROUP ${target}_${number})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes the sources of a batch for headers.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()

function(rankfold_batch_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    rankfold_batch_target(${target})
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    rankfold_batch_folder(${subfolder})
  endforeach()
endfunction()

rankfold_batch_folder(${PROJECT_SOURCE_DIR}/src)
rankfold_batch_folder(${PROJECT_SOURCE_DIR}/tools)
rankfold_batch_folder(${PROJECT_SOURCE_DIR}/frontends/nccl)
if(RANKFOLD_BUILD_TESTS)
  rankfold_batch_folder(${PROJECT_SOURCE_DIR}/tests)
endif()
