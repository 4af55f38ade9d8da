#include "tune/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/dtype.hpp"
#include "catalogue/typed_call.hpp"

namespace rf::tune {
namespace {

constexpr std::string_view kColumns = "{:<16}{:<10}{:>10}  {:<19}{:>6}  {}\n";
constexpr int kClosePercent = 15;

const Timing& default_of(const Row& row) {
  return *std::ranges::find_if(row.timings, &Timing::is_default);
}

// The default's time over that of the best that could be forced in its place.
double ratio_of(const Row& row) {
  double best = default_of(row).seconds;
  for (const Timing& timing : row.timings) {
    if (!timing.needs_relaxed) best = std::min(best, timing.seconds);
  }
  return default_of(row).seconds / best;
}

}  // namespace

std::string table_header(const algorithms::Topology& topology) {
  return catalogue_tool::describe_topology(topology) + '\n' +
         fmt::format(kColumns, "collective", "type", "bytes", "default", "/ best",
                     "microseconds, the fastest first (* only if relaxed)");
}

std::string table_row(const Row& row) {
  std::vector<Timing> timings = row.timings;
  std::ranges::stable_sort(timings, {}, &Timing::seconds);
  std::string times;
  for (const Timing& timing : timings) {
    const double microseconds = timing.seconds * 1e6;
    times += fmt::format("{}{}{} {:.{}f}", times.empty() ? "" : ", ", timing.entry->name,
                         timing.needs_relaxed ? "*" : "", microseconds, microseconds < 100 ? 2 : 0);
  }
  return fmt::format(kColumns, collective_name(row.problem.collective), find_dtype(row.dtype)->name,
                     row.bytes, default_of(row).entry->name, fmt::format("{:.2f}", ratio_of(row)),
                     times);
}

std::string table_footer(std::span<const Row> rows) {
  const auto is_close = [](const Row& row) { return ratio_of(row) * 100 <= 100 + kClosePercent; };
  const Row& worst = *std::ranges::max_element(rows, {}, ratio_of);
  return fmt::format(
      "The default is within {}% of the best in {} of {} rows. At worst it takes {:.2f} times as "
      "long ({}, {}, {} bytes).\n",
      kClosePercent, std::ranges::count_if(rows, is_close), rows.size(), ratio_of(worst),
      collective_name(worst.problem.collective), find_dtype(worst.dtype)->name, worst.bytes);
}

}  // namespace rf::tune
