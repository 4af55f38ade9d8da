// The syntax of NCCL_SOCKET_IFNAME.
#pragma once

#include <algorithm>
#include <string_view>

namespace rf::nccl {

// list holds prefixes, with commas between. A leading ^ excludes them, and a = that leads or
// follows it makes them whole names.
[[nodiscard]] inline bool admits_interface(std::string_view list, std::string_view name) {
  const bool excludes = list.starts_with('^');
  if (excludes) list.remove_prefix(1);
  const bool exact = list.starts_with('=');
  if (exact) list.remove_prefix(1);
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(','));
    if (!entry.empty() && (exact ? name == entry : name.starts_with(entry))) return !excludes;
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
  }
  return excludes;
}

}  // namespace rf::nccl
