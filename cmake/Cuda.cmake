# Enables the CUDA language and sets RANKFOLD_HAS_CUDA, if a suitable nvcc is found.
option(RANKFOLD_CUDA "Build the CUDA module if nvcc is found" ON)

set(RANKFOLD_HAS_CUDA OFF)
# Sanitizers and the linter see the same sources through the tests' simulator.
if(NOT RANKFOLD_CUDA OR RANKFOLD_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()

# Later devices compile the intermediate code of the last when they load it.
if(NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The GPUs to build the CUDA module for")
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.5)
  message(STATUS "The CUDA module needs nvcc 12.5, and not ${CMAKE_CUDA_COMPILER_VERSION}")
  return()
endif()
set(RANKFOLD_HAS_CUDA ON)
