// This folder's headers are also read by nvcc, so they keep to C++17.
#pragma once

#ifdef __CUDACC__
#define RF_PORTABLE __host__ __device__ __forceinline__
#define RF_RARE __host__ __device__ __noinline__
#define RF_UNROLL _Pragma("unroll")
#define RF_NO_UNROLL _Pragma("unroll 1")
#else
#define RF_PORTABLE inline
#define RF_RARE
#define RF_UNROLL
#define RF_NO_UNROLL
#endif
