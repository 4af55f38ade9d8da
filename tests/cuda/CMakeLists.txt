# Each test is compiled once, and linked both to the simulator and to CUDA's runtime.
add_subdirectory(simulator)

# cuda_objects(NAME files...)
function(cuda_objects name)
  add_library(${name} OBJECT ${ARGN})
  rankfold_test_code(${name})
  target_include_directories(${name} PRIVATE simulator)
  target_link_libraries(${name} PUBLIC rankfold rankfold_ops GTest::gmock)
endfunction()

cuda_objects(cuda_support support/device.cpp)
cuda_objects(cuda_indexed_tests tensor_calls_test.cpp variants_test.cpp)
cuda_objects(cuda_rank_tests collectives_test.cpp failures_test.cpp send_recv_test.cpp
             support/device_trial.cpp)
cuda_objects(cuda_process_tests lost_rank_test.cpp)

set(indexed cuda_indexed_tests indexed_test_support)
set(threads cuda_rank_tests api_support api_launch_threads)
set(processes cuda_rank_tests cuda_process_tests api_support api_launch_processes)

foreach(suite indexed threads processes)
  set(label threads)
  if(suite STREQUAL processes)
    set(label processes)
  endif()
  rankfold_test(simulated_${suite}_test LABEL cuda ${label} SOURCES support/module.cpp
                USES ${${suite}} cuda_support cuda_simulator)
  target_compile_definitions(simulated_${suite}_test PRIVATE MODULE_PATH="$<TARGET_FILE:cuda_simulator>")
endforeach()

if(NOT RANKFOLD_HAS_CUDA)
  return()
endif()
find_package(CUDAToolkit REQUIRED)
add_custom_target(gpu_tests DEPENDS rankfold_cuda)
foreach(suite indexed threads processes)
  set(name gpu_${suite}_test)
  add_executable(${name} support/module.cpp)
  target_compile_definitions(${name} PRIVATE MODULE_PATH="$<TARGET_FILE:rankfold_cuda>")
  target_link_libraries(${name} PRIVATE ${${suite}} cuda_support CUDA::cudart_static GTest::gtest_main)
  add_dependencies(gpu_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS gpu TIMEOUT 400
                                          SKIP_REGULAR_EXPRESSION "This test needs a GPU")
endforeach()
