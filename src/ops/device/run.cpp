#include "ops/device/run.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "ops/device/work.hpp"
#include "ops/index_errors.hpp"

namespace rf::ops::on_device {
namespace {

constexpr size_t kWorkspaceAlignment = 256;

bool checks_indices(const Call& call) {
  return call.tensors[kIndices] && call[kIndices].count != 0 && call.out_of_range == RF_INDEX_ERROR;
}

int find_device(const Call& call, const Needs& needs, const Buffers& buffers) {
  if (buffers.workspace != nullptr && buffers.workspace_bytes < needs.scratch_bytes()) {
    throw_invalid("workspace_bytes is {}, but this call needs {}", buffers.workspace_bytes,
                  needs.scratch_bytes());
  }
  const auto tensor = [&](Operand operand, const std::byte* data) {
    const bool is_used = call.tensors[operand] && call[operand].count != 0;
    return device::Buffer{operand_name(call.op, operand), is_used ? data : nullptr,
                          is_used ? static_cast<size_t>(call[operand].width()) : 1};
  };
  return device::find_device(buffers.stream,
                             {tensor(kX, buffers.x),
                              tensor(kIndices, buffers.indices),
                              tensor(kUpdates, buffers.updates),
                              tensor(kOut, buffers.out),
                              tensor(kArgmax, buffers.argmax),
                              {"workspace", buffers.workspace, kWorkspaceAlignment},
                              {"index_fault", buffers.index_fault, alignof(rf_index_fault)}});
}

void await(const device::Marker& marker) {
  constexpr Duration kSpinTime = std::chrono::milliseconds(1);
  Stopwatch watch;
  std::optional<Duration> timeout;
  while (!marker.is_reached()) {
    const Duration waited = watch.elapsed();
    if (waited < kSpinTime) continue;
    if (!timeout) timeout = read_settings().timeout;
    if (waited >= *timeout) {
      throw Error(RF_ERROR_TIMEOUT, fmt::format("the CUDA stream has not checked the indices after "
                                                "{:g} s; the call is still in it",
                                                to_seconds(*timeout)));
    }
    std::this_thread::sleep_for(device::kPollingNap);
  }
}

}  // namespace

Needs with_check(Needs needs, const Call& call) {
  if (checks_indices(call)) needs.shared_bytes = std::max(needs.shared_bytes, kCheckBytes);
  return needs;
}

DeviceRun::DeviceRun(const Call& call, const Needs& needs, const Buffers& buffers)
    : call_(call), buffers_(buffers), device_(find_device(call, needs, buffers)), visit_(device_) {
  const device::Runtime& runtime = device::runtime();
  if (checks_indices(call) && buffers.index_fault == nullptr) {
    if (runtime.is_capturing(buffers.stream)) {
      throw_invalid(
          "the stream is being captured, so the call cannot wait to report a bad index: "
          "give an index_fault, or another out_of_range");
    }
    report_ = device::Block(device::kEveryDevice, sizeof(rf_index_fault));
    buffers_.index_fault = new (report_.data()) rf_index_fault();
  }
  if (buffers.workspace == nullptr && needs.scratch_bytes() != 0) {
    buffers_.workspace =
        static_cast<std::byte*>(runtime.allocate_on(buffers.stream, needs.scratch_bytes()));
    owns_workspace_ = true;
  }
}

DeviceRun::~DeviceRun() {
  if (owns_workspace_) device::runtime().free_on(buffers_.stream, buffers_.workspace);
  if (checked_) report_.forfeit();
}

void DeviceRun::begin_check(const kernels::IndexRule& rule) {
  if (!checks_indices(call_)) return;
  const Layout& indices = call_[kIndices];
  Loops loops;
  for (int dim = 0; dim < indices.ndim(); ++dim) {
    append_loop(loops, {indices.shape[dim], 0, indices.strides[dim], 0});
  }
  if (report_.data() != nullptr) checked_.emplace(device_);
  device::runtime().check(buffers_.stream,
                          {make_walk(loops), make_indices(rule, buffers_.indices),
                           reinterpret_cast<uint64_t*>(buffers_.workspace), buffers_.index_fault});
  if (checked_) checked_->set(buffers_.stream);
}

void DeviceRun::end_check(const kernels::IndexRule& rule) {
  if (!checked_) return;
  await(*checked_);
  checked_.reset();
  if (buffers_.index_fault->found != 0)
    throw_out_of_range(call_[kIndices], *buffers_.index_fault, rule);
}

}  // namespace rf::ops::on_device
