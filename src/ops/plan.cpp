#include "ops/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "ops/device/run.hpp"
#include "ops/index_errors.hpp"
#include "ops/lowering.hpp"
#include "ops/overlap.hpp"

namespace rf::ops {
namespace {

// Calls visit(variants, lower) for the gathers, with a lower that starts with that one.
template <typename Lower, typename Visit>
void with_gathers(bool is_on_device, const Lower& lower, const Visit& visit) {
  if (is_on_device) {
    visit(device_gather_variants(), lower);
  } else {
    visit(gather_variants(), [&](const Call& call) { return gather::Cells(lower(call)); });
  }
}

// The same for the op's family.
template <typename Visit>
void with_family(Op op, bool is_on_device, const Visit& visit) {
  if (op == Op::kMaxPool) {
    visit(is_on_device ? device_pool_variants() : pool_variants(), lower_pool);
  } else if (op == Op::kGather || op == Op::kGatherElements) {
    with_gathers(is_on_device, lower_gather, visit);
  } else {
    visit(is_on_device ? device_scatter_variants() : scatter_variants(), lower_scatter);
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
  with_family(call.op, call.is_on_device, [&](auto variants, auto lower) {
    const auto problem = lower(call);
    const auto& chosen = choose(variants, problem, planner, variant);
    variant_ = &chosen.info;
    work_ = chosen.plan(problem, planner);
    if constexpr (requires { problem.rule; }) rule_ = problem.rule;
  });
  needs_ = call.is_on_device ? on_device::with_check(planner.needs, call) : planner.needs;
  kernels_ = planner.keys();
  is_small_ = !planner.has_counted_threads();

  if (call.op == Op::kScatterElements && call[kX].count != 0) {
    Planner copy_planner(machine);
    const auto as_copy = [](const Call& scatter) { return lower_copy(scatter[kX], scatter[kOut]); };
    with_gathers(call.is_on_device, as_copy, [&](auto variants, auto lower) {
      const auto copy = lower(call);
      copy_ = choose(variants, copy, copy_planner, {}).plan(copy, copy_planner);
    });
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
  if (call_.is_on_device) {
    run_on_device(buffers, in_place);
    return;
  }
  if (buffers.stream != nullptr || buffers.workspace != nullptr || buffers.index_fault != nullptr) {
    throw_invalid("stream, workspace and index_fault are only for options.memory cuda");
  }
  if (copy_ && !in_place) {
    constexpr std::array<std::byte, sizeof(int32_t)> kZero{};
    (void)copy_->run({.x = buffers.x, .indices = kZero.data(), .out = buffers.out},
                     Team(copy_needs_, parallel_for_));
  }
  if (!work_->run(buffers, Team(needs_, parallel_for_))) {
    throw_out_of_range(call_[kIndices], buffers.indices, rule_);
  }
}

void Plan::run_on_device(const Buffers& given, bool in_place) const {
  on_device::DeviceRun run(call_, needs_, given);
  const Team nobody({}, {});
  run.begin_check(rule_);
  if (copy_ && !in_place) {
    (void)copy_->run({.x = given.x, .out = given.out, .stream = given.stream}, nobody);
  }
  (void)work_->run(run.buffers(), nobody);
  run.end_check(rule_);
}

std::vector<const VariantInfo*> variants_of(Op op, bool is_on_device) {
  std::vector<const VariantInfo*> found;
  with_family(op, is_on_device, [&](auto variants, auto /*lower*/) {
    for (const auto& variant : variants) found.push_back(&variant.info);
  });
  return found;
}

std::vector<const VariantInfo*> variants_serving(const Call& call, const Machine& machine) {
  std::vector<const VariantInfo*> found;
  with_family(call.op, call.is_on_device, [&](auto variants, auto lower) {
    const auto problem = lower(call);
    for (const auto& variant : variants) {
      if (variant.serves(problem, Planner(machine))) found.push_back(&variant.info);
    }
  });
  return found;
}

}  // namespace rf::ops
