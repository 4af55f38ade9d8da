if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "rankfold has kernels for x86_64 and aarch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

set(per_target_sources simd/copy_kernel.cpp simd/extremum_kernels.cpp simd/float_kernels.cpp
                       simd/integer_kernels.cpp simd/logic_kernels.cpp)
rankfold_layer(kernels SOURCES fold.cpp scale.cpp targets.cpp simd/passes.cpp ${per_target_sources}
                       USES rankfold_base)

# Highway's headers without its library; targets.cpp says why.
target_include_directories(rankfold_kernels SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)

# What remains is AVX3, AVX2 and SSE4 on x86, and NEON on Arm.
set(pruned_targets "HWY_AVX3_DL|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128")

# The kernels are unrolled by hand, so -O3 only adds code, and -O0 would not inline the vector ops.
set(per_target_options -O2)

# Sanitizers still check each access to a buffer. Their checks on references and scopes would force
# every vector into memory and make the build take many times as long.
if(RANKFOLD_SANITIZE)
  string(APPEND pruned_targets "|HWY_AVX3")
  list(APPEND per_target_options -fno-sanitize-address-use-after-scope
       -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr,bounds)
endif()

set_source_files_properties(${per_target_sources} PROPERTIES COMPILE_OPTIONS "${per_target_options}")
target_compile_definitions(rankfold_kernels PRIVATE
  HWY_WANT_SSE4=1 HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0
  "HWY_DISABLED_TARGETS=(${pruned_targets})")

# Arm has one target, so this turns Highway's dispatch off there. With it, NEON code is marked as
# needing the crypto extension, and GCC cannot inline its constructors into std::array's.
target_compile_definitions(rankfold_kernels PRIVATE TOOLCHAIN_MISS_SYS_AUXV_H)

rankfold_layer(reference SOURCES reference_fold.cpp USES rankfold_base)
