rankfold_layer(kernels
  SOURCES fold.cpp scale.cpp simd/extremum_kernels.cpp simd/float_kernels.cpp
          simd/integer_kernels.cpp simd/logic_kernels.cpp simd/passes.cpp
  USES rankfold_base)

# Highway's headers without its library; fold.cpp says why.
target_include_directories(rankfold_kernels SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)

# The targets are AVX3, AVX2 and SSE4 on x86, NEON on Arm, and plain C++ elsewhere.
target_compile_definitions(rankfold_kernels PRIVATE
  HWY_WANT_SSE4=1 HWY_DISABLE_PCLMUL_AES HWY_BROKEN_EMU128=0 HWY_IS_DEBUG_BUILD=0
  "HWY_DISABLED_TARGETS=(HWY_AVX3_DL|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

# The kernels are unrolled by hand, so -O3 only adds code, and below -O2 vectors live in memory.
target_compile_options(rankfold_kernels PRIVATE -O2)

rankfold_layer(reference SOURCES reference_fold.cpp USES rankfold_base)
