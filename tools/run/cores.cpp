#include "run/cores.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <fstream>
#include <map>
#include <utility>

#include "base/machine.hpp"

namespace rf::tools {
namespace {

// The first number in one of a processor's topology files, which a container may hide.
int read_topology(int processor, std::string_view file, int fallback) {
  std::ifstream stream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", processor, file));
  int value = 0;
  return stream >> value ? value : fallback;
}

// One of several consecutive runs of items, whose lengths differ by at most one.
template <typename T>
std::span<const T> even_part(std::span<const T> items, size_t part, size_t parts) {
  const size_t begin = part * items.size() / parts;
  return items.subspan(begin, (part + 1) * items.size() / parts - begin);
}

std::vector<Processors> share_whole_cores(std::span<const Processors> cores, size_t ranks) {
  std::vector<Processors> shares(ranks);
  for (size_t rank = 0; rank < ranks; ++rank) {
    for (const Processors& core : even_part(cores, rank, ranks)) {
      shares[rank].insert(shares[rank].end(), core.begin(), core.end());
    }
  }
  return shares;
}

std::vector<Processors> split_cores(std::span<const Processors> cores, size_t ranks) {
  // Deal the ranks out, so that no core gets a second before every core has one.
  std::vector<size_t> ranks_on_core(cores.size());
  for (size_t dealt = 0, core = 0; dealt < ranks; core = (core + 1) % cores.size()) {
    if (ranks_on_core[core] == cores[core].size()) continue;
    ++ranks_on_core[core];
    ++dealt;
  }
  std::vector<Processors> shares;
  for (size_t core = 0; core < cores.size(); ++core) {
    for (size_t part = 0; part < ranks_on_core[core]; ++part) {
      const auto share = even_part<int>(cores[core], part, ranks_on_core[core]);
      shares.emplace_back(share.begin(), share.end());
    }
  }
  return shares;
}

}  // namespace

std::vector<Processors> usable_cores() {
  std::map<std::pair<int, int>, Processors> by_socket_and_core;
  const cpu_set_t allowed = allowed_cpus();
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (!CPU_ISSET(processor, &allowed)) continue;
    const int socket = read_topology(processor, "physical_package_id", 0);
    const int first_sibling = read_topology(processor, "thread_siblings_list", processor);
    by_socket_and_core[{socket, first_sibling}].push_back(processor);
  }
  std::vector<Processors> cores;
  cores.reserve(by_socket_and_core.size());
  for (auto& entry : by_socket_and_core) cores.push_back(std::move(entry.second));
  return cores;
}

size_t count_processors(std::span<const Processors> cores) {
  size_t count = 0;
  for (const Processors& core : cores) count += core.size();
  return count;
}

std::vector<Processors> divide_cores(std::span<const Processors> cores, size_t ranks) {
  if (ranks <= cores.size()) return share_whole_cores(cores, ranks);
  if (ranks <= count_processors(cores)) return split_cores(cores, ranks);
  return {};
}

void pin_to(const Processors& processors) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int processor : processors) CPU_SET(processor, &mask);
  sched_setaffinity(0, sizeof(mask), &mask);
}

}  // namespace rf::tools
