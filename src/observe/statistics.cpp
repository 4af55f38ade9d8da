#include "observe/statistics.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/settings.hpp"

namespace rf::observe {

Statistics::Row& Statistics::row_of(const engine::Activity& activity) {
  if (activity.signature != nullptr) {
    return rows_[static_cast<size_t>(activity.signature->collective())];
  }
  return rows_[kCollectives.size() + (std::string_view(activity.name) == "send" ? 0 : 1)];
}

void Statistics::add_wait(const engine::Activity& activity, Duration length) {
  row_of(activity).waited_nanoseconds += length.count();
}

void Statistics::add_call(const engine::Activity& activity, Duration length) {
  Row& row = row_of(activity);
  if (row.name.load() == nullptr) row.name.store(activity.name);
  ++row.calls;
  row.bytes += activity.bytes;
  row.nanoseconds += length.count();
}

void Statistics::print() noexcept try {
  if (printed_.exchange(true)) return;
  constexpr double kPerMillisecond = 1e6;
  std::string table;
  for (const Row& row : rows_) {
    if (row.calls.load() == 0) continue;
    table += fmt::format("\n  {:<16} {:>12} {:>16} {:>12.3f} {:>12.3f}", row.name.load(),
                         row.calls.load(), row.bytes.load(),
                         static_cast<double>(row.nanoseconds.load()) / kPerMillisecond,
                         static_cast<double>(row.waited_nanoseconds.load()) / kPerMillisecond);
  }
  if (table.empty()) return;
  print_for_rank(rank_, fmt::format("statistics\n  {:<16} {:>12} {:>16} {:>12} {:>12}{}", "call",
                                    "calls", "bytes", "total ms", "waiting ms", table));
} catch (const std::exception&) {
  // Without memory there is no way to print.
}

}  // namespace rf::observe
