#include "bench/output.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/dtype.hpp"

namespace rf::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kCaseColumns = "{:>11} {:>10} {:>10} {:>10} {:>4}";
constexpr const char* kResultColumns = "  {:>9} {:>7} {:>7} {:>6}";

struct Rates {
  double time_us;
  double algbw_gbps;
  double busbw_gbps;
};

Rates rates_of(const Case& subject, const Measurement& measurement, int ranks) {
  const double algbw = size_of(subject, ranks) / measurement.median_seconds / 1e9;
  return {measurement.median_seconds * 1e6, algbw, algbw * bus_factor(subject.collective, ranks)};
}

const char* type_name(const Case& subject) {
  return subject.collective == Collective::kBarrier ? "none" : find_dtype(subject.dtype)->name;
}

const char* op_name(const Case& subject) {
  return describe(subject.collective).reduces ? find_op(subject.op)->name : "none";
}

std::string root_name(const Case& subject) {
  if (!describe(subject.collective).has_root) return "-1";
  return subject.root ? std::to_string(*subject.root) : "all";
}

std::string result_columns(const Case& subject, const std::optional<Measurement>& measurement,
                           int ranks) {
  if (!measurement) return fmt::format(kResultColumns, "N/A", "N/A", "N/A", "N/A");
  const Rates rates = rates_of(subject, *measurement, ranks);
  return fmt::format(kResultColumns, fmt::format("{:.2f}", rates.time_us),
                     fmt::format("{:.2f}", rates.algbw_gbps),
                     fmt::format("{:.2f}", rates.busbw_gbps), measurement->wrong);
}

Json result_json(const Case& subject, const std::optional<Measurement>& measurement, int ranks) {
  if (!measurement) return nullptr;
  const Rates rates = rates_of(subject, *measurement, ranks);
  return {{"time_us", rates.time_us},        {"mean_time_us", measurement->mean_seconds * 1e6},
          {"algbw_gbps", rates.algbw_gbps},  {"busbw_gbps", rates.busbw_gbps},
          {"samples", measurement->samples}, {"calls_per_sample", measurement->calls_per_sample},
          {"wrong", measurement->wrong}};
}

Json row_json(const Row& row, int ranks) {
  const Case& subject = row.subject;
  Json root = nullptr;
  if (describe(subject.collective).has_root) root = subject.root ? Json(*subject.root) : "all";
  return {{"size", size_of(subject, ranks)},
          {"count", subject.count},
          {"type", type_name(subject)},
          {"redop", op_name(subject)},
          {"root", root},
          {"out_of_place", result_json(subject, row.out_of_place, ranks)},
          {"in_place", result_json(subject, row.in_place, ranks)}};
}

const char* collective_name(const Sweep& sweep) {
  return describe(sweep.rows.front().subject.collective).name;
}

std::string describe_manner(const Case& subject) {
  std::string text = subject.shared ? ", shared buffers" : "";
  if (subject.mode == Mode::kBlocking) return text;
  return fmt::format("{}, {}: {}", text, kModeNames[static_cast<size_t>(subject.mode)],
                     subject.window);
}

}  // namespace

std::string table_header(const Sweep& sweep) {
  const auto comment = [](const std::string& left, const std::string& result) {
    return fmt::format("#{}{}{}\n", left, result, result);
  };
  return fmt::format("# rankfold {}, {}, ranks: {}, processors: {}{}\n#\n", rf_version(),
                     collective_name(sweep), sweep.ranks, sweep.processors,
                     describe_manner(sweep.rows.front().subject)) +
         fmt::format("#{:49}  {:-^32}  {:-^32}\n", "", " out of place ", " in place ") +
         comment(fmt::format(kCaseColumns, "size", "count", "type", "redop", "root"),
                 fmt::format(kResultColumns, "time", "algbw", "busbw", "#wrong")) +
         comment(fmt::format(kCaseColumns, "(B)", "(elements)", "", "", ""),
                 fmt::format(kResultColumns, "(us)", "(GB/s)", "(GB/s)", ""));
}

std::string table_row(const Row& row, int ranks) {
  const Case& subject = row.subject;
  return fmt::format(" {}{}{}\n",
                     fmt::format(kCaseColumns, size_of(subject, ranks), subject.count,
                                 type_name(subject), op_name(subject), root_name(subject)),
                     result_columns(subject, row.out_of_place, ranks),
                     result_columns(subject, row.in_place, ranks));
}

std::string table_footer(const Sweep& sweep) {
  double total = 0;
  int terms = 0;
  const auto add = [&](const Case& subject, const Measurement& measurement) {
    total += rates_of(subject, measurement, sweep.ranks).busbw_gbps;
    ++terms;
  };
  for (const Row& row : sweep.rows) {
    add(row.subject, row.out_of_place);
    if (row.in_place) add(row.subject, *row.in_place);
  }
  return fmt::format("# Wrong results     : {} {}\n# Avg bus bandwidth : {:.2f}\n", sweep.wrong(),
                     sweep.wrong() == 0 ? "OK" : "FAILED", total / terms);
}

std::string json_document(const Sweep& sweep) {
  Json results = Json::array();
  for (const Row& row : sweep.rows) results.push_back(row_json(row, sweep.ranks));
  const Case& subject = sweep.rows.front().subject;
  const Json document = {
      {"version", rf_version()},  {"collective", collective_name(sweep)},
      {"ranks", sweep.ranks},     {"processors", sweep.processors},
      {"shared", subject.shared}, {"mode", kModeNames[static_cast<size_t>(subject.mode)]},
      {"window", subject.window}, {"wrong", sweep.wrong()},
      {"results", results}};
  return document.dump(2) + "\n";
}

}  // namespace rf::bench
