// Which processors a job may use, and how its ranks share them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace rf::tools {

// Processors (hardware threads), by the kernel's numbers.
using Processors = std::vector<int>;

// This process's affinity mask, one entry for each physical core, socket by socket.
[[nodiscard]] std::vector<Processors> usable_cores();

[[nodiscard]] size_t count_processors(std::span<const Processors> cores);

// One share for each rank: whole cores if there are enough, else parts of one core. Empty if there
// are more ranks than processors.
[[nodiscard]] std::vector<Processors> divide_cores(std::span<const Processors> cores, size_t ranks);

// Binds the calling thread. If the kernel refuses, the thread is still right, only slower.
void pin_to(const Processors& processors);

}  // namespace rf::tools
