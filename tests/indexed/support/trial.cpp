#include "indexed/support/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "indexed/support/data.hpp"
#include "indexed/support/reference.hpp"
#include "kernels/targets.hpp"

namespace rf::test {
namespace {

using ops::kArgmax;
using ops::kIndices;
using ops::kOut;
using ops::kUpdates;
using ops::kX;
using ops::Operand;
using Bytes = std::vector<std::byte>;

struct Target {
  std::string name;
  ops::KernelTable kernels;
};

const std::vector<Target>& targets() {
  static const std::vector<Target> all = [] {
    std::vector<Target> found;
    for (const std::string& name : kernels::simd_targets()) {
      found.push_back({name, ops::KernelTable(kernels::find_target(name))});
    }
    return found;
  }();
  return all;
}

// A call's tensors, and what its outputs hold before and after it.
class Experiment {
 public:
  explicit Experiment(const IndexedTrial& trial)
      : call_(trial.call), in_place_(trial.in_place || !call_.tensors[kX]) {
    Random random(trial.seed);
    for (const Operand operand : {kX, kIndices, kUpdates, kOut, kArgmax}) {
      if (!call_.tensors[operand] || (operand == kX && trial.in_place)) continue;
      const Storage& storage = storage_[operand].emplace(call_[operand], random);
      if (operand == kIndices) {
        fill_indices(call_, storage.data(), random);
      } else if (operand < kOut || call_.tensors[kUpdates]) {
        fill_values(call_[operand], storage.data(), random);
      }
      if (operand < kOut) storage.make_read_only();
    }
    buffers_ = {data(trial.in_place ? kOut : kX), data(kIndices), data(kUpdates), data(kOut),
                data(kArgmax)};
    before_ = outputs();
    // NOLINTNEXTLINE(cppcoreguidelines-prefer-member-initializer): it needs the data above.
    indices_are_valid_ = run_reference(call_, buffers_);
    expected_ = outputs();
  }

  std::string find_failure(const ops::Plan& plan, const Runner& runner = {}) {
    for (const Operand output : {kOut, kArgmax}) {
      if (storage_[output]) std::ranges::copy(before_[output], storage_[output]->bytes().begin());
    }
    try {
      runner ? runner(plan, buffers_, surroundings()) : plan.run(buffers_);
      if (!indices_are_valid_) return "a bad index was accepted";
    } catch (const Error& error) {
      if (indices_are_valid_ || error.status() != RF_ERROR_OUT_OF_RANGE) return error.what();
      if (!in_place_) return "";
    }
    for (const Operand output : {kOut, kArgmax}) {
      if (!storage_[output]) continue;
      const std::span<std::byte> bytes = storage_[output]->bytes();
      if (std::equal(bytes.begin(), bytes.end(), expected_[output].begin())) continue;
      const auto [found, wanted] = std::ranges::mismatch(bytes, expected_[output]);
      return fmt::format("byte {} of {} is {:#x}, not {:#x}", &*found - data(output),
                         operand_name(call_.op, output), static_cast<int>(*found),
                         static_cast<int>(*wanted));
    }
    return "";
  }

 private:
  using Snapshot = std::array<Bytes, ops::kOperandCount>;

  [[nodiscard]] std::byte* data(Operand operand) const {
    return storage_[operand] ? storage_[operand]->data() : nullptr;
  }

  [[nodiscard]] Surroundings surroundings() const {
    Surroundings all;
    std::ranges::transform(storage_, all.begin(), [](const std::optional<Storage>& storage) {
      return storage ? storage->bytes() : std::span<std::byte>();
    });
    return all;
  }

  [[nodiscard]] Snapshot outputs() const {
    Snapshot snapshot;
    for (const Operand output : {kOut, kArgmax}) {
      if (!storage_[output]) continue;
      snapshot[output].assign(storage_[output]->bytes().begin(), storage_[output]->bytes().end());
    }
    return snapshot;
  }

  ops::Call call_;
  std::array<std::optional<Storage>, ops::kOperandCount> storage_;
  ops::Buffers buffers_;
  bool in_place_;
  bool indices_are_valid_ = false;
  Snapshot before_;
  Snapshot expected_;
};

size_t scratch_limit(const ops::Call& call, int threads) {
  size_t limit = threads * ops::kFixedScratchBytes;
  if (!call.tensors[kUpdates]) return limit;
  for (const Operand operand : {kIndices, kUpdates})
    limit += call[operand].count * call[operand].width();
  return limit;
}

}  // namespace

std::string find_failure(const IndexedTrial& trial) {
  Experiment experiment(trial);
  ops::Machine machine = trial.machine;
  const int several = 2 + static_cast<int>(trial.seed % 6);
  for (const Target& target : targets()) {
    machine.kernels = &target.kernels;
    for (const auto& [threads, backwards] : {std::pair(1, false), {2, false}, {several, true}}) {
      machine.threads = threads;
      const auto variants = ops::variants_serving(trial.call, machine);
      if (variants.empty()) return "no variant serves " + describe(trial);
      for (const ops::VariantInfo* variant : variants) {
        const ops::Plan plan(trial.call, machine, variant->name, {.backwards = backwards});
        const bool thrifty =
            plan.needs().threads <= threads &&
            plan.needs().scratch_bytes() <= scratch_limit(trial.call, plan.needs().threads);
        const std::string failure =
            thrifty ? experiment.find_failure(plan) : "too many threads or too much scratch";
        if (failure.empty()) continue;
        return fmt::format("{}, with {} on {} and {} threads, for {}", failure, variant->name,
                           target.name, threads, describe(trial));
      }
    }
  }
  return "";
}

std::string find_failure(const IndexedTrial& trial, const Runner& runner) {
  Experiment experiment(trial);
  for (const ops::VariantInfo* variant : ops::variants_serving(trial.call, trial.machine)) {
    const std::string failure =
        experiment.find_failure({trial.call, trial.machine, variant->name}, runner);
    if (!failure.empty())
      return fmt::format("{}, with {}, for {}", failure, variant->name, describe(trial));
  }
  return "";
}

std::string describe(const IndexedTrial& trial) {
  const ops::Call& call = trial.call;
  std::string text = ops::kOpNames[static_cast<size_t>(call.op)];
  for (const Operand operand : {kX, kIndices, kUpdates, kOut, kArgmax}) {
    if (!call.tensors[operand]) continue;
    text += fmt::format("\n  {}: {} {} strides {}", operand_name(call.op, operand),
                        find_dtype(call[operand].dtype)->name, ops::describe(call[operand].shape),
                        ops::describe(call[operand].strides));
  }
  if (call.op == ops::Op::kMaxPool) {
    const rf_pool_window& window = call.window;
    const auto list = [&](const int64_t* values) {
      return fmt::join(values, values + window.ndim, "x");
    };
    text += fmt::format(
        "\n  window {}, strides {}, dilations {}, {} pads {} and {}, ceil_mode {}, "
        "channels_last {}, global {}",
        list(window.size), list(window.strides), list(window.dilations),
        ops::kPaddingNames[window.padding], list(window.pad_before), list(window.pad_after),
        window.ceil_mode, window.channels_last, window.is_global);
  } else {
    text += fmt::format("\n  axis {}, batch_dims {}, {}, {}, negative_indices {}, in place {}",
                        call.axis, call.batch_dims, ops::kReductionNames[call.reduction],
                        ops::kOutOfRangeNames[call.out_of_range], call.negative_indices,
                        trial.in_place);
  }
  const ops::Machine& machine = trial.machine;
  return text +
         fmt::format("\n  caches {}, {}, {}, bytes_per_thread {}, largest_short_offset {}, seed {}",
                     machine.caches.first_level, machine.caches.second_level,
                     machine.caches.last_level, machine.bytes_per_thread,
                     machine.largest_short_offset, trial.seed);
}

ops::Layout make_layout(rf_dtype dtype, const std::vector<int64_t>& shape,
                        const std::vector<int64_t>& strides) {
  return ops::read_layout({nullptr, dtype, static_cast<int32_t>(shape.size()), shape.data(),
                           strides.empty() ? nullptr : strides.data()},
                          "tensor");
}

}  // namespace rf::test
