// How many processors a process can keep busy.
#pragma once

#include <optional>
#include <string>

namespace rf::os {

// The tightest limit of the process's control groups and their ancestors, rounded up to whole
// processors. root goes before every path that is read.
[[nodiscard]] std::optional<int> read_cpu_quota(const std::string& root = "");

// The lesser of that quota, which is read once, and the calling thread's affinity mask.
[[nodiscard]] int usable_processors();

}  // namespace rf::os
