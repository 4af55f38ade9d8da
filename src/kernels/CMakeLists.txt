if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(known_targets AVX3 AVX2 SSE4)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(known_targets NEON)
else()
  message(FATAL_ERROR "rankfold has kernels for x86_64 and aarch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

set(RANKFOLD_SIMD_TARGETS "" CACHE STRING "Build kernels only for these of: ${known_targets}")
set(wanted_targets ${RANKFOLD_SIMD_TARGETS})
if(NOT wanted_targets)
  set(wanted_targets ${known_targets})
  # Instrumented kernels are slow to compile, and races do not depend on the instruction set.
  if(RANKFOLD_SANITIZE STREQUAL thread)
    list(REMOVE_ITEM wanted_targets AVX3 AVX2)
  elseif(RANKFOLD_SANITIZE)
    list(REMOVE_ITEM wanted_targets AVX3 SSE4)
  endif()
endif()
set(target_bits "")
foreach(target IN LISTS wanted_targets)
  if(NOT target IN_LIST known_targets)
    message(FATAL_ERROR "RANKFOLD_SIMD_TARGETS has ${target}; valid values: ${known_targets}")
  endif()
  list(APPEND target_bits HWY_${target})
endforeach()
list(JOIN target_bits "|" target_bits)
foreach(target IN LISTS known_targets)
  if(target IN_LIST wanted_targets)
    set(oldest_target HWY_${target})
  endif()
endforeach()

rankfold_layer(kernels SOURCES fold.cpp reduction.cpp scale.cpp targets.cpp user_fold.cpp
                               simd/passes.cpp indexed/kernel_list.cpp
                       USES rankfold_base OWN_FLAGS)

# Highway's headers without its library; targets.cpp says why.
target_include_directories(rankfold_kernels SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)

target_compile_definitions(rankfold_kernels PRIVATE
  HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0 HWY_BASELINE_TARGETS=${oldest_target}
  "HWY_DISABLED_TARGETS=(~(${target_bits}))")

# Arm has one target, so this turns Highway's dispatch off there. With it, NEON code is marked as
# needing the crypto extension, and GCC cannot inline its constructors into std::array's.
target_compile_definitions(rankfold_kernels PRIVATE TOOLCHAIN_MISS_SYS_AUXV_H)

# The kernels are unrolled by hand, so -O3 only adds code, and -O0 would not inline the vector ops.
set(per_target_options -O2)

# Kernels rely on signed lanes wrapping, which GCC's NEON intrinsics otherwise leave undefined.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  list(APPEND per_target_options -fwrapv)
endif()

# Sanitizers still check each access to a buffer. Their checks on references and scopes would force
# every vector into memory and make the build take many times as long.
if(RANKFOLD_SANITIZE)
  list(APPEND per_target_options -fno-sanitize-address-use-after-scope
       -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr,bounds)
endif()

# rankfold_kernel_sources(files...) adds sources that Highway compiles once for each target.
function(rankfold_kernel_sources)
  target_sources(rankfold_kernels PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} TARGET_DIRECTORY rankfold_kernels
                              PROPERTIES COMPILE_OPTIONS "${per_target_options}")
endfunction()

rankfold_kernel_sources(simd/conversion_kernels.cpp simd/copy_kernel.cpp simd/extremum_kernels.cpp
                        simd/float_kernels.cpp simd/integer_kernels.cpp simd/logic_kernels.cpp
                        indexed/index_kernels.cpp)
add_subdirectory(gather)
add_subdirectory(scatter)
add_subdirectory(pool)

rankfold_layer(reference SOURCES reference_fold.cpp USES rankfold_base)
