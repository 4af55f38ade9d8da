// An indexed call as its caller states it, without the data.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "ops/layout.hpp"

namespace rf::ops {

// Each list of names is in the order of its constants.
enum class Op : uint8_t {
  kGather,
  kGatherElements,
  kScatterElements,
  kScatterRows,
  kScatterFlat,
  kMaxPool,
};
inline constexpr std::array kOpNames = {"gather",       "gather_elements", "scatter_elements",
                                        "scatter_rows", "scatter_flat",    "max_pool"};
inline constexpr std::array kReductionNames = {"none", "add", "mul", "min", "max"};
inline constexpr std::array kOutOfRangeNames = {"error", "skip", "clamp", "wrap", "unchecked"};
inline constexpr std::array kPaddingNames = {"explicit", "valid", "same", "same_lower"};

// The tensors of a call, in the order of the fields of rf_tensor_data.
enum Operand : uint8_t { kX, kIndices, kUpdates, kOut, kArgmax, kOperandCount };

// What the C ABI calls an operand: kOut is "table" and kUpdates is "src" in some ops.
[[nodiscard]] const char* operand_name(Op op, Operand operand);

struct Call {
  Op op = Op::kGather;
  // Exactly those that the op takes. scatter_rows and scatter_flat have no kX.
  std::array<std::optional<Layout>, kOperandCount> tensors;
  int axis = 0;
  int batch_dims = 0;
  rf_reduction reduction = RF_REDUCE_NONE;
  rf_out_of_range out_of_range = RF_INDEX_ERROR;
  bool negative_indices = false;
  rf_pool_window window{};
  bool relaxed = false;
  bool is_on_device = false;

  [[nodiscard]] const Layout& operator[](Operand operand) const { return *tensors[operand]; }
};

// Each throws an error that names the operand, unless it has that type or shape.
void require_dtype(const Call& call, Operand operand, rf_dtype dtype);
void require_shape(const Call& call, Operand operand, const Shape& shape);

// The address of each tensor's element at position 0, with no promise of alignment.
struct Buffers {
  const std::byte* x = nullptr;
  const std::byte* indices = nullptr;
  const std::byte* updates = nullptr;
  std::byte* out = nullptr;
  std::byte* argmax = nullptr;

  // On a device, as in rf_tensor_options.
  void* stream = nullptr;
  std::byte* workspace = nullptr;
  size_t workspace_bytes = 0;
  rf_index_fault* index_fault = nullptr;
};

}  // namespace rf::ops
