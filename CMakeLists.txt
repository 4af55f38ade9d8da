cmake_minimum_required(VERSION 3.25)

# The public header is the one place that states the version.
file(STRINGS include/rankfold/rankfold.h version_lines REGEX "^#define RF_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)

include(cmake/Dependencies.cmake)
rankfold_require_compiler()

project(rankfold VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Collectives that are fast, repeatable to the bit, and report failures by rank")

option(RANKFOLD_BUILD_TESTS "Build the tests" OFF)
option(RANKFOLD_BUILD_PYTHON "Build the Python package" OFF)
option(RANKFOLD_BUILD_BENCHMARKS "Build the comparison with MPI and the kernel benchmarks" OFF)
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
option(RANKFOLD_BATCH_SOURCES "Compile several sources as one, which needs Python" ${Python3_FOUND})

# The same layout on every system, and not lib64 or lib/x86_64-linux-gnu unless asked for.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Folder for libraries, under the prefix")
include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Cuda.cmake)

rankfold_find_dependencies()

add_subdirectory(src)
add_subdirectory(tools)
add_subdirectory(frontends)
if(RANKFOLD_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(RANKFOLD_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(RANKFOLD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(RANKFOLD_BATCH_SOURCES)
  include(cmake/Batches.cmake)
endif()
include(cmake/Install.cmake)
if(RANKFOLD_BUILD_PYTHON)
  include(cmake/Wheel.cmake)
endif()
