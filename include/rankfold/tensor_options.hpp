// Options for the indexed kernels. Include rankfold.hpp, not this. Set fields by name: later
// versions add more at the end.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <rankfold/error.hpp>
#include <rankfold/memory.hpp>
#include <rankfold/tensor.hpp>
#include <span>
#include <string>

namespace rankfold {

enum class Reduction : rf_reduction {
  kNone = RF_REDUCE_NONE,
  kAdd = RF_REDUCE_ADD,
  kMul = RF_REDUCE_MUL,
  kMin = RF_REDUCE_MIN,
  kMax = RF_REDUCE_MAX,
};

enum class OutOfRange : rf_out_of_range {
  kError = RF_INDEX_ERROR,
  kSkip = RF_INDEX_SKIP,
  kClamp = RF_INDEX_CLAMP,
  kWrap = RF_INDEX_WRAP,
  kUnchecked = RF_INDEX_UNCHECKED,
};

enum class Padding : rf_padding {
  kExplicit = RF_PAD_EXPLICIT,
  kValid = RF_PAD_VALID,
  kSame = RF_PAD_SAME,
  kSameLower = RF_PAD_SAME_LOWER,
};

// Calls task(i) once for each i in [0, count), on any threads, and returns when all have returned.
// It must not throw.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& task)>;

// Where a device records the first index that is out of range. It must start as zeros.
using IndexFault = rf_index_fault;

struct TensorOptions {
  OutOfRange out_of_range = OutOfRange::kError;
  bool negative_indices = false;
  bool relaxed = false;
  // The most threads to use. Default: RANKFOLD_THREADS.
  int threads = 0;
  ParallelFor parallel_for{};
  std::string variant{};
  Memory memory = Memory::kHost;
  // The rest is for Memory::kCuda only. A plan takes it from each run's TensorData instead.
  void* stream = nullptr;  // A cudaStream_t.
  std::span<std::byte> workspace{};
  IndexFault* index_fault = nullptr;
};

// Each list has one number for each spatial dimension, or is left empty for its default.
struct PoolWindow {
  Dims size{};
  Dims strides{};  // Default: size.
  Dims dilations{};
  Padding padding = Padding::kExplicit;
  Dims pad_before{};
  Dims pad_after{};
  bool ceil_mode = false;
  bool channels_last = false;
  // In place of the lists: pools the whole of this many spatial dimensions.
  int global_dims = 0;
};

// The C forms point into their arguments.
namespace detail {

inline void call_parallel_for(void* context, int32_t count, rf_task task,
                              void* task_context) noexcept {
  (*static_cast<const ParallelFor*>(context))(count, [=](int index) { task(task_context, index); });
}

inline rf_tensor_options to_c(const TensorOptions& options) noexcept {
  rf_tensor_options c_options{};
  c_options.struct_size = sizeof(c_options);
  c_options.out_of_range = static_cast<rf_out_of_range>(options.out_of_range);
  c_options.negative_indices = options.negative_indices ? 1 : 0;
  c_options.relaxed = options.relaxed ? 1 : 0;
  c_options.threads = options.threads;
  if (options.parallel_for) c_options.parallel_for = call_parallel_for;
  c_options.parallel_for_context = const_cast<ParallelFor*>(&options.parallel_for);
  c_options.variant = options.variant.c_str();
  c_options.memory = static_cast<rf_memory>(options.memory);
  c_options.stream = options.stream;
  c_options.workspace = options.workspace.data();
  c_options.workspace_bytes = options.workspace.size();
  c_options.index_fault = options.index_fault;
  return c_options;
}

inline rf_pool_window to_c(const PoolWindow& window) {
  rf_pool_window c_window{};
  c_window.struct_size = sizeof(c_window);
  c_window.is_global = window.global_dims != 0 ? 1 : 0;
  c_window.ndim =
      c_window.is_global != 0 ? window.global_dims : static_cast<int>(window.size.size());
  c_window.padding = static_cast<rf_padding>(window.padding);
  c_window.ceil_mode = window.ceil_mode ? 1 : 0;
  c_window.channels_last = window.channels_last ? 1 : 0;
  const auto copy = [&](const char* name, const Dims& list, int64_t* target) {
    if (!list.empty() && static_cast<int>(list.size()) != c_window.ndim) {
      throw Error(Status::kInvalidArgument,
                  std::string("window.") + name + " has " + std::to_string(list.size()) +
                      " numbers, for " + std::to_string(c_window.ndim) + " spatial dimensions");
    }
    std::copy_n(list.begin(), std::min<size_t>(list.size(), RF_MAX_POOL_DIMS), target);
  };
  copy("size", window.size, c_window.size);
  copy("strides", window.strides, c_window.strides);
  copy("dilations", window.dilations, c_window.dilations);
  copy("pad_before", window.pad_before, c_window.pad_before);
  copy("pad_after", window.pad_after, c_window.pad_after);
  return c_window;
}

}  // namespace detail
}  // namespace rankfold
