#include "catalogue/typed_call.hpp"

#include <fmt/format.h>

#include "algorithms/catalogue.hpp"
#include "algorithms/wishes.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "kernels/reduction.hpp"

namespace rf::catalogue_tool {

std::string describe_topology(const algorithms::Topology& topology) {
  std::string text =
      fmt::format("{} rank{} on {} core{}", topology.ranks, topology.ranks == 1 ? "" : "s",
                  topology.cores, topology.cores == 1 ? "" : "s");
  if (topology.hosts() > 1) text += fmt::format(" of {} hosts", topology.hosts());
  return topology.is_one_machine ? text + " in one machine" : text;
}

Call make_call(Collective collective, size_t count, rf_dtype dtype, rf_op op,
               const algorithms::Topology& topology) {
  const size_t element_bytes = find_dtype(dtype)->size;
  Call call{{.collective = collective, .bytes = count * element_bytes, .topology = topology}};
  if (is_reduction(collective)) {
    call.shape.element_bytes = element_bytes;
    call.shape.growth = kernels::find_reduction(dtype, op).partial_size / element_bytes;
    call.shape.has_scales = op == RF_PREMUL_SUM;
  }
  return call;
}

Collective parse_collective(std::string_view name) {
  if (const CollectiveInfo* info = find_collective(name)) return info->collective;
  throw_invalid("'{}' is no collective with algorithms; choose from {}", name,
                fmt::join(algorithms::collective_names(), ", "));
}

std::vector<const algorithms::Entry*> entries_for(Collective collective) {
  std::vector<const algorithms::Entry*> entries;
  for (const algorithms::Entry& entry : algorithms::catalogue()) {
    if (entry.collective == collective) entries.push_back(&entry);
  }
  return entries;
}

}  // namespace rf::catalogue_tool
