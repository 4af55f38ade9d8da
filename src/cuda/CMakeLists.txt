# The only code that links to CUDA. librankfold.so loads it on demand, from its own folder.

# The tests also build these without nvcc, for their simulator.
set(portable_sources check.cu fold.cu gather.cu pool.cu scatter.cu runtime.cpp)
list(TRANSFORM portable_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY RANKFOLD_CUDA_PORTABLE_SOURCES ${portable_sources})

if(NOT RANKFOLD_HAS_CUDA)
  message(STATUS "Not building the CUDA module")
  return()
endif()

add_library(rankfold_cuda MODULE ${portable_sources} sort.cu)
target_include_directories(rankfold_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_include_directories(rankfold_cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
# CMake 3.25 cannot ask nvcc for C++20. The runtime is static, so that only the driver is needed.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(rankfold_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static
                                               CUDA_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
# Without fused multiply-adds, as on the host.
target_compile_options(rankfold_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
if(RANKFOLD_WERROR)
  target_compile_options(rankfold_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()
target_link_options(rankfold_cuda PRIVATE LINKER:--version-script=${exports})
add_dependencies(rankfold_device rankfold_cuda)
