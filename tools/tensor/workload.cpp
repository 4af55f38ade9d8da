#include "tensor/workload.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "base/error.hpp"
#include "bench/pattern.hpp"
#include "job.hpp"
#include "tensor/reach.hpp"

namespace rf::tensor_tool {
namespace {

using ops::kArgmax;
using ops::kIndices;
using ops::kOut;
using ops::kUpdates;
using ops::kX;
using ops::Op;

// The elements from the lowest address to the highest, gaps included.
int64_t span_of(const ops::Layout& layout) {
  return layout.count == 0 ? 0 : layout.highest - layout.lowest + 1;
}

// Says so now, since the kernel would grant the memory and kill the process later.
void require_memory(const Request& request) {
  const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  int64_t needed = 0;
  for (const auto& tensor : request.call.tensors) {
    if (tensor) needed += span_of(*tensor) * tensor->width();
  }
  if (request.in_place) needed -= span_of(request.call[kX]) * request.call[kX].width();
  if (needed <= installed) return;
  throw_invalid("--x and the other tensors take {} MiB, but this machine has {}", needed / kMiB,
                installed / kMiB);
}

// A fraction of the axis, given a random one and how far through the indices this is.
double draw(Distribution distribution, double random, double progress, double bound) {
  switch (distribution) {
    case Distribution::kZipf:
      return std::expm1(random * std::log1p(bound)) / bound;
    case Distribution::kEqual:
      return 0.5;
    case Distribution::kSorted:
      return progress;
    case Distribution::kUniform:
      break;
  }
  return random;
}

}  // namespace

Buffer::Buffer(size_t bytes, size_t alignment)
    : block_(std::make_unique_for_overwrite<std::byte[]>(bytes + alignment)) {
  constexpr size_t kLargeBytes = 4 * kMiB;
  const auto address = reinterpret_cast<uintptr_t>(block_.get());
  data_ = block_.get() + (round_up(address, alignment) - address);
  if (bytes < kLargeBytes) return;
  const size_t skipped = round_up(address, sysconf(_SC_PAGESIZE)) - address;
  madvise(block_.get() + skipped, bytes - skipped, MADV_HUGEPAGE);
}

Workload::Workload(const Request& request) : request_(request) {
  require_memory(request);
  for (const ops::Operand operand : {kX, kIndices, kUpdates, kOut, kArgmax}) {
    if (!request.call.tensors[operand] || (operand == kX && request.in_place)) continue;
    const ops::Layout& layout = request.call[operand];
    buffers_[operand] = Buffer(span_of(layout) * layout.width(), request.alignment);
    tensors_[operand] = {buffers_[operand].data() - (layout.lowest * layout.width()), layout.dtype,
                         layout.ndim(), layout.shape.begin(), layout.strides.begin()};
    if (operand == kIndices) {
      write_indices();
    } else {
      write_values(operand);
    }
  }
  if (request.in_place) tensors_[kX] = tensors_[kOut];
}

void Workload::write_values(ops::Operand operand) const {
  const ops::Layout& layout = request_.call[operand];
  bench::Pattern::inputs(layout.dtype, request_.call.reduction == RF_REDUCE_MUL ? RF_PROD : RF_SUM,
                         bench::FloatValues::kFractions)
      .write(bench::Pattern::origin(operand), span_of(layout), buffers_[operand].data());
}

void Workload::write_indices() const {
  const ops::Layout& layout = request_.call[kIndices];
  const int64_t count = span_of(layout);
  const int64_t width = layout.width();
  const int64_t axis = axis_length(request_.call);
  const int64_t largest = layout.dtype == RF_I64 ? INT64_MAX : INT32_MAX;
  const int64_t bound = std::clamp<int64_t>(axis, 1, largest);
  const bool negatives = request_.call.negative_indices && layout.dtype != RF_U32 && bound == axis;
  std::mt19937_64 engine;  // NOLINT(bugprone-random-generator-seed): runs must be comparable.
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t bits = engine();
    const double random = static_cast<double>(bits >> 11) * 0x1p-53;
    const double progress = (static_cast<double>(i) + random) / static_cast<double>(count);
    const auto length = static_cast<double>(bound);
    int64_t index = std::min(
        static_cast<int64_t>(draw(request_.distribution, random, progress, length) * length),
        bound - 1);
    if (negatives && bits % 2 == 1) index -= bound;
    std::byte* const cell = buffers_[kIndices].data() + (i * width);
    if (width == sizeof index) {
      std::memcpy(cell, &index, sizeof index);
    } else {
      const auto narrow = static_cast<int32_t>(index);
      std::memcpy(cell, &narrow, sizeof narrow);
    }
  }
}

void Workload::run(const char* variant) const {
  const ops::Call& call = request_.call;
  rf_tensor_options options{};
  options.struct_size = sizeof options;
  options.out_of_range = call.out_of_range;
  options.negative_indices = call.negative_indices ? 1 : 0;
  options.threads = request_.machine.threads;
  options.variant = variant;
  const auto& [x, indices, updates, out, argmax] = tensors_;
  rf_status status = RF_OK;
  switch (call.op) {
    case Op::kGather:
      status = rf_tensor_gather(&x, &indices, call.axis, call.batch_dims, &out, &options);
      break;
    case Op::kGatherElements:
      status = rf_tensor_gather_elements(&x, &indices, call.axis, &out, &options);
      break;
    case Op::kScatterElements:
      status = rf_tensor_scatter_elements(&x, &indices, &updates, call.axis, call.reduction, &out,
                                          &options);
      break;
    case Op::kScatterRows:
      status = rf_tensor_scatter_rows(&out, &indices, &updates, call.reduction, &options);
      break;
    case Op::kScatterFlat:
      status = rf_tensor_scatter_flat(&out, &indices, &updates, call.reduction, &options);
      break;
    case Op::kMaxPool:
      status = rf_tensor_max_pool(&x, &call.window, &out, call.tensors[kArgmax] ? &argmax : nullptr,
                                  &options);
      break;
  }
  tools::check(status);
}

void Workload::refresh() const {
  const rf_reduction reduction = request_.call.reduction;
  if (reduction != RF_REDUCE_NONE && reduction != RF_REDUCE_ADD) write_values(kOut);
}

int64_t Workload::bytes_to_move() const {
  const ops::Call& call = request_.call;
  const auto whole = [&](ops::Operand operand) -> int64_t {
    if (!call.tensors[operand]) return 0;
    return std::min(call[operand].count, span_of(call[operand])) * call[operand].width();
  };
  const int64_t streamed = whole(kIndices) + whole(kUpdates) + whole(kArgmax);
  if (call.op == Op::kMaxPool || (call.op == Op::kScatterElements && !request_.in_place)) {
    return streamed + whole(kX) + whole(kOut);
  }
  const int64_t reached = bytes_reached(call, static_cast<std::byte*>(tensors_[kIndices].data));
  if (!call.tensors[kUpdates]) return streamed + reached + whole(kOut);
  return streamed + (reached * (call.reduction == RF_REDUCE_NONE ? 1 : 2));
}

}  // namespace rf::tensor_tool
