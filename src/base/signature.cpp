#include "base/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/dtype.hpp"

namespace rf {
namespace {

const char* dtype_name(rf_dtype dtype) {
  const DtypeInfo* info = find_dtype(dtype);
  return info == nullptr ? "?" : info->name;
}

std::vector<std::string> describe_arguments(const Signature& signature) {
  const Collective collective = signature.collective();
  std::vector<std::string> arguments;
  if (collective == Collective::kBarrier || carried_out_as(collective) != collective)
    return arguments;
  if (!is_uneven(collective)) arguments.push_back(fmt::format("count={}", signature.count));
  if (collective == Collective::kReduceScatterV) {
    arguments.push_back(fmt::format("counts with sum {} and checksum {:016x}", signature.count,
                                    signature.checksum));
  }
  if (collective != Collective::kAllToAllW) arguments.emplace_back(dtype_name(signature.dtype()));
  if (const OpInfo* op = find_op(signature.op())) arguments.emplace_back(op->name);
  if (signature.user_element_size() != 0) {
    arguments.push_back(fmt::format("element_size={}", signature.user_element_size()));
  }
  if (has_root(collective)) arguments.push_back(fmt::format("root={}", signature.root()));
  if (collective == Collective::kPermute) {
    arguments.push_back(fmt::format("pairs with checksum {:016x}", signature.checksum));
  }
  return arguments;
}

}  // namespace

const CollectiveInfo* find_collective(std::string_view name) {
  const auto* found = std::ranges::find(kCollectives, name, &CollectiveInfo::name);
  const bool is_public = found != kCollectives.end() && found->collective != Collective::kRefused &&
                         carried_out_as(found->collective) == found->collective;
  return is_public ? found : nullptr;
}

std::string describe(const Signature& signature) {
  if (signature.collective() == Collective::kRefused) {
    return "a collective that was refused for an invalid argument";
  }
  std::vector<std::string> arguments = describe_arguments(signature);
  if (signature.is_on_device()) arguments.emplace_back("cuda memory");
  return fmt::format("{}({})", collective_name(signature.collective()), fmt::join(arguments, ", "));
}

std::string describe_label(uint64_t label) {
  if (static_cast<uint8_t>(label) == kDeviceHeader) return "cuda memory";
  return fmt::format("count={}, {}", label >> 8, dtype_name(static_cast<uint8_t>(label)));
}

}  // namespace rf
