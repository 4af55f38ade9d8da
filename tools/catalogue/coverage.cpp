#include "catalogue/coverage.hpp"

#include <fmt/format.h>

#include "algorithms/choice.hpp"
#include "base/dtype.hpp"
#include "catalogue/proof.hpp"
#include "catalogue/typed_call.hpp"

namespace rf::catalogue_tool {
namespace {

using algorithms::Entry;
using algorithms::Reordering;

// The call about which entries are asked. `rankfold explain` answers for any other.
constexpr int kRanks = 8;
constexpr size_t kCount = 1024;

bool serves_all_kinds(const Entry& entry, Protocol protocol) {
  const SharedPlacement placement =
      place_in_blocks(kRanks, is_hierarchy(entry) ? kRanks / 2 : kRanks);
  const algorithms::Topology topology = make_topology(*placement, kRanks, protocol);
  const auto serves = [&](rf_dtype dtype, rf_op op) {
    const Call call = make_call(entry.collective, kCount, dtype, op, topology);
    return entry.offer(call.problem()).obstacle == nullptr;
  };
  return std::ranges::all_of(kDtypes, [&](const DtypeInfo& type) {
    if (!is_reduction(entry.collective)) return serves(type.dtype, 0);
    return std::ranges::all_of(kOps, [&](const OpInfo& op) {
      return !has_op(type.type_class, op.op) || serves(type.dtype, op.op);
    });
  });
}

EntryCoverage cover(const Entry& entry) {
  const char* order = entry.order == algorithms::Order::kCanonical ? "canonical" : "rotated";
  EntryCoverage row{collective_name(entry.collective),
                    entry.name,
                    is_reduction(entry.collective) ? order : "none",
                    {}};
  // The first is "auto".
  for (size_t index = 1; index < kProtocolNames.size(); ++index) {
    if (serves_all_kinds(entry, static_cast<Protocol>(index))) {
      row.protocols.emplace_back(kProtocolNames[index]);
    }
  }
  return row;
}

}  // namespace

std::vector<EntryCoverage> cover_entries() {
  std::vector<EntryCoverage> rows;
  for (const CollectiveInfo& info : kCollectives) {
    for (const Entry* entry : entries_for(info.collective)) rows.push_back(cover(*entry));
  }
  return rows;
}

std::vector<OpCoverage> cover_ops() {
  std::vector<OpCoverage> rows;
  for (const OpInfo& op : kOps) {
    OpCoverage& row = rows.emplace_back(OpCoverage{op.name});
    for (const DtypeInfo& type : kDtypes) {
      if (!has_op(type.type_class, op.op)) continue;
      const Reordering reordering = algorithms::judge_reordering(type.dtype, op.op);
      if (reordering == Reordering::kHarmless) row.any_order.emplace_back(type.name);
      if (reordering == Reordering::kChangesRounding)
        row.rotated_if_relaxed.emplace_back(type.name);
      if (reordering == Reordering::kForbidden) row.canonical_only.emplace_back(type.name);
    }
  }
  return rows;
}

std::string describe_coverage() {
  constexpr std::string_view kEntryRow = "{:<18}{:<20}{:<11}{}\n";
  constexpr std::string_view kOpRow = "{:<12}{:<34}{}\n";
  std::string text = fmt::format(kEntryRow, "collective", "algorithm", "order", "protocols");
  for (const EntryCoverage& row : cover_entries()) {
    text += fmt::format(kEntryRow, row.collective, row.algorithm, row.order,
                        fmt::join(row.protocols, " "));
  }
  text += '\n' + fmt::format(kOpRow, "op", "orders", "types");
  for (const OpCoverage& row : cover_ops()) {
    const auto add = [&](const char* orders, const Names& types) {
      if (types.empty()) return;
      text += fmt::format(
          kOpRow, row.op, orders,
          types.size() == kDtypes.size() ? "all" : fmt::to_string(fmt::join(types, " ")));
    };
    add("canonical, rotated", row.any_order);
    add("canonical, rotated if relaxed", row.rotated_if_relaxed);
    add("canonical", row.canonical_only);
  }
  return text + "A collective that folds nothing takes all types.\n";
}

}  // namespace rf::catalogue_tool
