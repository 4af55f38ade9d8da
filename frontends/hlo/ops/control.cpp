// Loops, branches and calls.
#include <algorithm>

#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

void build_while(Site& site) {
  const size_t count = site.operands.size();
  site.expect_counts(count, count, 2);
  site.expect_region(0, site.operands, {{Element::kBool, {}}});
  site.expect_region(1, site.operands, site.operands);
  const Nested condition = site.nest(site.builder.build_region(site.op.regions[0]));
  const Nested body = site.nest(site.builder.build_region(site.op.regions[1]));
  site.emit(site.operands, [=](Rank& rank, Tensors& in) {
    Tensors carried(std::move_iterator(in.begin()), std::move_iterator(in.begin() + count));
    while (*condition.run(rank, carried, in)[0].as<uint8_t>() != 0) {
      carried = body.run(rank, std::move(carried), in);
      rank.poll();
    }
    return carried;
  });
}

void build_branches(Site& site) {
  const bool is_if = site.op.name == "stablehlo.if";
  const size_t count = is_if ? 2 : std::max<size_t>(site.op.regions.size(), 1);
  site.expect_counts(1, site.declared.size(), count);
  site.expect_type("its operand", site.operands[0], {is_if ? Element::kBool : Element::kI32, {}});
  std::vector<Nested> branches;
  for (size_t index = 0; index < count; ++index) {
    site.expect_region(index, {}, site.declared);
    branches.push_back(site.nest(site.builder.build_region(site.op.regions[index])));
  }
  site.emit(site.declared, [=](Rank& rank, Tensors& in) {
    const size_t index = is_if ? (*in[0].as<uint8_t>() != 0 ? 0 : 1) : *in[0].as<uint32_t>();
    const Nested& chosen = branches[std::min(index, count - 1)];
    // The branch takes over what it uses, so that it can work in place.
    const auto first = std::move_iterator(in.begin() + chosen.first_capture);
    Tensors captures(first, first + chosen.block->captures().size());
    in.clear();
    return chosen.block->run(rank, std::move(captures));
  });
}

void build_call(Site& site) {
  site.expect_counts(site.operands.size(), site.declared.size());
  const Function& callee = site.builder.module.function(*site.op.callee());
  const Types taken = site.builder.module.types_of(callee.body().arguments);
  if (taken != site.operands) {
    site.op.fail("gives {} to @{}, which takes {}", describe(site.operands), callee.name,
                 describe(taken));
  }
  site.forward(site.builder.inline_call(site.op, callee, site.operand_values));
}

void build_named_computation(Site& site) {
  site.expect_counts(site.operands.size(), site.declared.size(), 1);
  site.expect_region(0, site.operands, site.declared);
  site.forward(site.builder.inline_region(site.op.regions[0], site.operand_values));
}

// For the ops that only advise a compiler.
void build_identity(Site& site) { site.forward(site.operand_values); }

void build_nothing(Site& site) { site.forward({}); }

}  // namespace

OpList control_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"@LayoutConstraint", build_identity},
      {"@Sharding", build_identity},
      {"@annotate_device_placement", build_identity},
      {"func.call", build_call},
      {"sdy.named_computation", build_named_computation},
      {"sdy.reshard", build_identity},
      {"sdy.sharding_constraint", build_identity},
      {"sdy.sharding_group", build_nothing},
      {"stablehlo.case", build_branches},
      {"stablehlo.composite", build_call},
      {"stablehlo.if", build_branches},
      {"stablehlo.optimization_barrier", build_identity},
      {"stablehlo.while", build_while},
  });
  return kOps;
}

}  // namespace rf::hlo
