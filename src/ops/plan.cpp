#include "ops/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "ops/index_errors.hpp"
#include "ops/lowering.hpp"
#include "ops/overlap.hpp"

namespace rf::ops {
namespace {

// Calls visit(variants, lower) for the op's family.
template <typename Visit>
void with_family(Op op, const Visit& visit) {
  if (op == Op::kMaxPool) {
    visit(pool_variants(), lower_pool);
  } else if (op == Op::kGather || op == Op::kGatherElements) {
    visit(gather_variants(), [](const Call& call) { return gather::Cells(lower_gather(call)); });
  } else {
    visit(scatter_variants(), lower_scatter);
  }
}

template <typename Problem>
const Variant<Problem>& choose(std::span<const Variant<Problem>> variants, const Problem& problem,
                               const Planner& planner, std::string_view forced) {
  std::vector<const char*> serving;
  for (const Variant<Problem>& variant : variants) {
    if (!variant.serves(problem, planner)) continue;
    if (forced.empty()) {
      if (variant.suits == nullptr || variant.suits(problem, planner)) return variant;
    } else {
      if (forced == variant.info.name) return variant;
      serving.push_back(variant.info.name);
    }
  }
  if (forced.empty()) throw Error(RF_ERROR_INTERNAL, "no variant serves this call");
  throw_invalid("options.variant is \"{}\"; valid values for this call: {}", forced,
                fmt::join(serving, ", "));
}

}  // namespace

Plan::Plan(const Call& call, const Machine& machine, std::string_view variant,
           ParallelFor parallel_for)
    : call_(call), parallel_for_(parallel_for) {
  for (const Operand output : {kOut, kArgmax}) {
    if (call.tensors[output] && overlaps_itself(call[output])) {
      throw_invalid("{}.strides is {}, so with shape {} it overlaps itself",
                    operand_name(call.op, output), describe(call[output].strides),
                    describe(call[output].shape));
    }
  }
  Planner planner(machine);
  with_family(call.op, [&](auto variants, auto lower) {
    const auto problem = lower(call);
    const auto& chosen = choose(variants, problem, planner, variant);
    variant_ = &chosen.info;
    work_ = chosen.plan(problem, planner);
    if constexpr (requires { problem.rule; }) rule_ = problem.rule;
  });
  needs_ = planner.needs;
  kernels_ = planner.keys();
  is_small_ = !planner.has_counted_threads();

  if (call.op == Op::kScatterElements && call[kX].count != 0) {
    const gather::Cells copy(lower_copy(call[kX], call[kOut]));
    Planner copy_planner(machine);
    copy_ = choose(gather_variants(), copy, copy_planner, {}).plan(copy, copy_planner);
    copy_needs_ = copy_planner.needs;
    is_small_ = is_small_ && !copy_planner.has_counted_threads();
  }
}

void Plan::check(const Buffers& buffers, bool in_place) const {
  const std::array<const std::byte*, kOperandCount> data = {
      buffers.x, buffers.indices, buffers.updates, buffers.out, buffers.argmax};
  for (const Operand operand : {kX, kIndices, kUpdates, kOut, kArgmax}) {
    const char* name = operand_name(call_.op, operand);
    if (!call_.tensors[operand]) {
      if (data[operand] != nullptr)
        throw_invalid("data.{} is set, but the plan has no such tensor", name);
      continue;
    }
    if (data[operand] == nullptr && call_[operand].count != 0) {
      throw_invalid("the data of {} is NULL, but its shape is {}", name,
                    describe(call_[operand].shape));
    }
    if (operand < kOut) continue;
    for (const Operand other : {kX, kIndices, kUpdates, kOut}) {
      if (other == operand || !call_.tensors[other] || (other == kX && in_place)) continue;
      if (overlap(call_[operand], data[operand], call_[other], data[other])) {
        throw_invalid("{} at {} overlaps {} at {}", name, fmt::ptr(data[operand]),
                      operand_name(call_.op, other), fmt::ptr(data[other]));
      }
    }
  }
}

void Plan::run(const Buffers& buffers) const {
  const bool in_place =
      call_.op == Op::kScatterElements && buffers.x == buffers.out && call_[kX] == call_[kOut];
  check(buffers, in_place);
  if (copy_ && !in_place) {
    constexpr std::array<std::byte, sizeof(int32_t)> kZero{};
    (void)copy_->run({.x = buffers.x, .indices = kZero.data(), .out = buffers.out},
                     Team(copy_needs_, parallel_for_));
  }
  if (!work_->run(buffers, Team(needs_, parallel_for_))) {
    throw_out_of_range(call_[kIndices], buffers.indices, rule_);
  }
}

std::vector<const VariantInfo*> variants_of(Op op) {
  std::vector<const VariantInfo*> found;
  with_family(op, [&](auto variants, auto /*lower*/) {
    for (const auto& variant : variants) found.push_back(&variant.info);
  });
  return found;
}

std::vector<const VariantInfo*> variants_serving(const Call& call, const Machine& machine) {
  std::vector<const VariantInfo*> found;
  with_family(call.op, [&](auto variants, auto lower) {
    const auto problem = lower(call);
    for (const auto& variant : variants) {
      if (variant.serves(problem, Planner(machine))) found.push_back(&variant.info);
    }
  });
  return found;
}

}  // namespace rf::ops
