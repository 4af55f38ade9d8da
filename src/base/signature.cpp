#include "base/signature.hpp"

#include <fmt/core.h>

#include <array>

#include "base/dtype.hpp"

namespace rf {

const char* collective_name(Collective collective) {
  static constexpr std::array kNames = {"a collective", "all_reduce", "reduce",    "reduce_scatter",
                                        "all_gather",   "all_to_all", "broadcast", "barrier"};
  static_assert(kNames.size() == static_cast<size_t>(Collective::kBarrier) + 1);
  const auto index = static_cast<size_t>(collective);
  return kNames[index < kNames.size() ? index : 0];
}

std::string describe_data(uint64_t count, rf_dtype dtype) {
  const DtypeInfo* info = find_dtype(dtype);
  return fmt::format("count={}, {}", count, info == nullptr ? "?" : info->name);
}

std::string describe(const Signature& signature) {
  const Collective collective = signature.collective();
  if (collective == Collective::kRefused) {
    return "a collective that was refused for an invalid argument";
  }
  std::string arguments;
  if (collective != Collective::kBarrier) {
    arguments = describe_data(signature.count, signature.dtype());
  }
  if (const OpInfo* op = find_op(signature.op())) arguments += fmt::format(", {}", op->name);
  if (has_root(collective)) arguments += fmt::format(", root={}", signature.root());
  return fmt::format("{}({})", collective_name(collective), arguments);
}

}  // namespace rf
