// A checked call with its variant chosen, ready to run on any data.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ops/call.hpp"
#include "ops/planner.hpp"
#include "ops/variant.hpp"

namespace rf::ops {

class Plan {
 public:
  // An empty variant leaves the choice to the planner.
  Plan(const Call& call, const Machine& machine, std::string_view variant = {},
       ParallelFor parallel_for = {});

  // Checks the addresses first. Several threads may run a plan at once.
  void run(const Buffers& buffers) const;

  [[nodiscard]] const VariantInfo& variant() const { return *variant_; }
  [[nodiscard]] const Needs& needs() const { return needs_; }
  [[nodiscard]] const KernelKeys& kernels() const { return kernels_; }
  // Whether it would stay on the calling thread however many there were.
  [[nodiscard]] bool is_small() const { return is_small_; }

 private:
  void check(const Buffers& buffers, bool in_place) const;
  void run_on_device(const Buffers& given, bool in_place) const;

  Call call_;
  ParallelFor parallel_for_;
  const VariantInfo* variant_ = nullptr;
  std::unique_ptr<Work> work_;
  Needs needs_;
  KernelKeys kernels_;
  bool is_small_ = false;
  kernels::IndexRule rule_{};
  // From x to out, before a scatter_elements that is not in place.
  std::unique_ptr<Work> copy_;
  Needs copy_needs_;
};

// The variants of the op's family, in the order in which they are tried.
[[nodiscard]] std::vector<const VariantInfo*> variants_of(Op op, bool is_on_device = false);

// Those that the call can be forced to use.
[[nodiscard]] std::vector<const VariantInfo*> variants_serving(const Call& call,
                                                               const Machine& machine);

}  // namespace rf::ops
