# The black-box suite: it sees the shared library through rankfold.h alone, and takes its expected
# results from the reference fold.

# api_objects(NAME files...) compiles sources once for several test programs.
function(api_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PUBLIC rankfold rankfold_reference rankfold_kernels GTest::gtest)
endfunction()

api_objects(api_support support/call.cpp support/expect.cpp support/layout.cpp support/oracle.cpp
            support/process_state.cpp support/ranks.cpp support/request.cpp support/steps.cpp
            support/trial.cpp)
target_compile_options(api_support PRIVATE -O1)
api_objects(api_launch_threads support/launch_threads.cpp)
api_objects(api_launch_processes support/launch_processes.cpp)

# These run twice: with ranks as threads, which ThreadSanitizer can follow, and as processes.
api_objects(api_common_tests creation_test.cpp group_test.cpp mismatch_test.cpp network_test.cpp
            observe_test.cpp request_test.cpp send_recv_test.cpp shared_buffers_test.cpp
            sharded_errors_test.cpp sharded_results_test.cpp shrink_test.cpp split_test.cpp
            stress_test.cpp waiting_test.cpp)
rankfold_test_code(api_common_tests)

rankfold_test(api_threads_test LABEL threads
              SOURCES algorithms_test.cpp backlog_test.cpp bad_arguments_test.cpp
                      collectives_test.cpp same_bits_test.cpp settings_test.cpp
              USES api_common_tests api_support api_launch_threads rapidcheck)
rankfold_test(api_processes_test LABEL processes
              SOURCES host_process_test.cpp lost_rank_test.cpp resources_test.cpp
              USES api_common_tests api_support api_launch_processes)
set(hosts_filter -Measured.*)
if(RANKFOLD_SANITIZE)
  # These mostly wait, and reach little code that the rest do not.
  string(APPEND hosts_filter :StoppedHost.IsNever*:Partition.Three*:Partition.Equal*)
endif()
rankfold_test(api_hosts_test LABEL processes FILTER ${hosts_filter}
              SOURCES admission_test.cpp hosts_test.cpp support/cluster.cpp
              USES api_support api_launch_processes rankfold_bootstrap)
rankfold_test(api_tensor_test LABEL threads
              SOURCES tensor_errors_test.cpp tensor_results_test.cpp tensor_threads_test.cpp
              USES api_support api_launch_threads)
rankfold_test(api_tensor_process_test LABEL processes
              SOURCES tensor_pool_test.cpp
              USES api_support api_launch_processes)
rankfold_test(api_large_test LABEL large OPTIMISED
              SOURCES large_test.cpp large_tensor_test.cpp
              USES api_support api_launch_processes)

include(wirings.cmake)
