// The doctor's findings as text.
#include <fmt/core.h>

#include "base/error.hpp"
#include "doctor/findings.hpp"

namespace rf::doctor {
namespace {

using Row = std::vector<std::string>;

std::string as_table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string table = "\n";
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      table += fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
  }
  return table;
}

std::string count_of(size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_hosts(const Findings& findings) {
  std::vector<Row> rows = {{"host", "name", "processors", "ranks"}};
  for (const Host& host : findings.hosts) {
    cpu_set_t cpus{};
    for (const int rank : host.ranks) CPU_OR(&cpus, &cpus, &findings.ranks[rank].cpus);
    const std::string ranks = describe_ranks(host.ranks);
    rows.push_back({std::to_string(rows.size() - 1), findings.facts_of(host).host_name.data(),
                    std::to_string(CPU_COUNT(&cpus)), ranks.substr(ranks.find(' ') + 1)});
  }
  return as_table(rows);
}

std::string describe_interfaces(const Findings& findings) {
  std::vector<Row> rows = {{"host", "interface", "address", "Gbit/s", "MTU", "in use"}};
  for (size_t index = 0; index < findings.hosts.size(); ++index) {
    const Host& host = findings.hosts[index];
    const Interface* const used = findings.interface_of(host);
    if (used == nullptr && !host.address.is_any()) {
      rows.push_back({std::to_string(index), "?", host.address.ip_text(), "?", "?", "yes"});
    }
    for (const Interface& each : findings.facts_of(host).interfaces()) {
      if (each.address.is_loopback() && &each != used) continue;
      rows.push_back({std::to_string(index), each.name.data(),
                      fmt::format("{}/{}", each.address.ip_text(), each.prefix_bits),
                      each.megabits == 0 ? "?" : fmt::format("{:g}", each.megabits / 1e3),
                      std::to_string(each.mtu), &each == used ? "yes" : "no"});
    }
  }
  return rows.size() == 1 ? "" : as_table(rows);
}

std::string describe_pairs(const Findings& findings) {
  std::vector<Row> rows = {{"hosts", "ranks", "transport", "latency (us)", "bandwidth (GB/s)"}};
  for (const Pair& pair : findings.pairs) {
    const int from = findings.host_of(pair.from);
    const int to = findings.host_of(pair.to);
    rows.push_back({from == to ? fmt::format("within {}", from) : fmt::format("{} to {}", from, to),
                    fmt::format("{} to {}", pair.from, pair.to),
                    from == to ? "shm" : findings.network,
                    fmt::format("{:.2f}", pair.latency_seconds * 1e6),
                    fmt::format("{:.2f}", pair.bytes_per_second / 1e9)});
  }
  return rows.size() == 1 ? "" : as_table(rows);
}

std::string as_bullet(std::string text) {
  constexpr size_t kWidth = 98;
  std::string bullet = "- ";
  while (text.size() > kWidth && text.rfind(' ', kWidth) != std::string::npos) {
    const size_t space = text.rfind(' ', kWidth);
    bullet += text.substr(0, space) + "\n  ";
    text.erase(0, space + 1);
  }
  return bullet + text + '\n';
}

}  // namespace

std::string make_report(const Findings& findings) {
  std::string report =
      fmt::format("{} on {}, started by {}\n", count_of(findings.ranks.size(), "rank"),
                  count_of(findings.hosts.size(), "host"),
                  findings.launcher.empty() ? "no launcher" : findings.launcher);
  report += describe_hosts(findings) + describe_interfaces(findings) + describe_pairs(findings);
  const std::vector<std::string> advice = advise(findings);
  report += advice.empty() ? "\nNo advice: nothing looks amiss.\n" : "\nAdvice\n";
  for (const std::string& each : advice) report += as_bullet(each);
  return report;
}

}  // namespace rf::doctor
