set(sources calls_test.cpp errors_test.cpp lifecycle_test.cpp)

add_library(fake_cuda_driver MODULE fake_cuda_driver.cpp)
target_link_libraries(fake_cuda_driver PRIVATE cuda_simulator)
target_link_options(fake_cuda_driver PRIVATE LINKER:-soname,libcuda.so.1)
set_target_properties(fake_cuda_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

rankfold_test(nccl_test LABEL threads TIMEOUT 60 SOURCES ${sources} USES rankfold::nccl)

rankfold_test(nccl_cuda_test LABEL threads TIMEOUT 60 SOURCES cuda_test.cpp
              USES rankfold::nccl cuda_simulator ${CMAKE_DL_LIBS})
add_dependencies(nccl_cuda_test fake_cuda_driver)
target_compile_definitions(nccl_cuda_test PRIVATE FAKE_DRIVER="$<TARGET_FILE:fake_cuda_driver>"
                                                  CUDA_SIMULATOR="$<TARGET_FILE:cuda_simulator>")

add_executable(nccl_forked_ranks forked_ranks.c)
target_link_libraries(nccl_forked_ranks PRIVATE rankfold::nccl)
foreach(transport shm tcp)
  add_test(NAME Nccl.ProcessesOutliveAKilledRank/${transport} COMMAND nccl_forked_ranks)
  set_tests_properties(Nccl.ProcessesOutliveAKilledRank/${transport} PROPERTIES
                       LABELS processes TIMEOUT 60 ENVIRONMENT RANKFOLD_TRANSPORT=${transport})
endforeach()

# The same tests against NVIDIA's header, and a comparison of ours with it.
set(toolkits ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(RANKFOLD_NVIDIA_NCCL_INCLUDE nccl.h HINTS ${toolkits} PATH_SUFFIXES include)
find_path(RANKFOLD_CUDA_INCLUDE cuda_runtime.h HINTS ${toolkits} PATH_SUFFIXES include)
if(RANKFOLD_NVIDIA_NCCL_INCLUDE AND RANKFOLD_CUDA_INCLUDE AND NOT RANKFOLD_SANITIZE)
  file(STRINGS ${RANKFOLD_NVIDIA_NCCL_INCLUDE}/nccl.h is_recent REGEX "ncclAlltoAll")
endif()
if(is_recent)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  set(header ${PROJECT_SOURCE_DIR}/include/rankfold/nccl/nccl.h)
  add_custom_command(OUTPUT pins.c DEPENDS pin_header.py ${header}
                     COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/pin_header.py
                             ${header} pins.c)
  # Ours also compiles before and after CUDA's.
  set(ours "#include <rankfold/nccl/nccl.h>\n")
  set(cuda "#include <cuda_runtime.h>\n")
  file(CONFIGURE OUTPUT before_cuda.c CONTENT "${ours}${cuda}")
  file(CONFIGURE OUTPUT after_cuda.c CONTENT "${cuda}${ours}")
  add_library(nccl_pins OBJECT pins.c ${CMAKE_CURRENT_BINARY_DIR}/before_cuda.c
                               ${CMAKE_CURRENT_BINARY_DIR}/after_cuda.c)
  target_include_directories(nccl_pins PRIVATE ${PROJECT_SOURCE_DIR}/include)

  add_executable(nccl_nvidia_header_test ${sources})
  rankfold_test_code(nccl_nvidia_header_test)
  # Only linked, so that our header stays off the include path.
  target_link_libraries(nccl_nvidia_header_test PRIVATE $<LINK_ONLY:rankfold_nccl> GTest::gmock
                                                        GTest::gtest_main)
  target_compile_definitions(nccl_nvidia_header_test PRIVATE EXPECTS_NVIDIA_HEADER)
  foreach(target nccl_pins nccl_nvidia_header_test)
    target_include_directories(${target} SYSTEM PRIVATE ${RANKFOLD_NVIDIA_NCCL_INCLUDE}
                                                        ${RANKFOLD_CUDA_INCLUDE})
  endforeach()
  # Once is enough for the linter.
  set_target_properties(nccl_nvidia_header_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME Nccl.AllTestsWithNvidiasHeader COMMAND nccl_nvidia_header_test)
  set_tests_properties(Nccl.AllTestsWithNvidiasHeader PROPERTIES LABELS external TIMEOUT 120)
elseif(NOT RANKFOLD_SANITIZE)
  message(STATUS "No nccl.h of NCCL 2.28 or later: the NCCL tests use only rankfold's header")
endif()
