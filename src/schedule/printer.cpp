#include "schedule/printer.hpp"

#include <fmt/format.h>

#include <array>

#include "base/error.hpp"

namespace rf::schedule {
namespace {

// Each is in the order of its enumeration.
constexpr std::array kRegionNames = {"input", "output", "own_scale", "scales"};
constexpr std::array kActionNames = {"copy", "zero", "fold", "combine", "complete"};

// Of a step with more parts, the rest are counted.
constexpr size_t kMostPartsShown = 4;

using Words = std::vector<std::string>;

void add_place(Words& words, Place place) {
  if (!place) return;
  if (place.region == Region::kScratch) {
    words.push_back(fmt::format("scratch {}", place.offset));
    return;
  }
  const char* name = kRegionNames.at(static_cast<size_t>(place.region));
  words.push_back(place.offset == 0 ? name : fmt::format("{}+{}", name, place.offset));
}

void add_ranks(Words& words, std::span<const int> ranks) {
  if (!ranks.empty()) words.push_back(describe_ranks(ranks));
}

std::string describe_part(const Schedule& schedule, const Step& step, const Part& part) {
  const std::span<const int> from = schedule.ranks(step.from);
  const size_t before = std::min<size_t>(step.source_index, from.size());
  Words operands;
  add_ranks(operands, from.first(before));
  add_place(operands, part.source);
  add_place(operands, part.second);
  add_ranks(operands, from.subspan(before));
  Words results;
  add_place(results, part.sink);
  add_ranks(results, schedule.ranks(step.to));
  if (results.empty()) results.emplace_back("nowhere");
  return fmt::format("{} bytes: {}{}-> {}", part.bytes, fmt::join(operands, " | "),
                     operands.empty() ? "" : " ", fmt::join(results, " | "));
}

const char* verb(const Step& step) {
  if (step.action == Action::kCopy && (step.from.count == 0) != (step.to.count == 0)) {
    return step.from.count == 0 ? "send" : "receive";
  }
  return kActionNames.at(static_cast<size_t>(step.action));
}

}  // namespace

std::string describe_step(const Schedule& schedule, const Step& step) {
  const std::span<const Part> parts = schedule.parts_of(step);
  Words texts;
  for (const Part& part : parts.first(std::min(parts.size(), kMostPartsShown))) {
    texts.push_back(describe_part(schedule, step, part));
  }
  if (parts.empty()) texts.push_back(describe_part(schedule, step, {}));
  if (parts.size() > kMostPartsShown) {
    texts.push_back(fmt::format("{} more", parts.size() - kMostPartsShown));
  }
  return fmt::format("{} {}", verb(step), fmt::join(texts, "; and "));
}

std::string describe_schedule(const Schedule& schedule) {
  std::string text = fmt::format("{} round{}, chunks of {} bytes, {} bytes of scratch\nstep  lag\n",
                                 schedule.rounds, schedule.rounds == 1 ? "" : "s",
                                 schedule.chunk_bytes, schedule.scratch_bytes);
  for (size_t index = 0; index < schedule.steps.size(); ++index) {
    const Step& step = schedule.steps[index];
    text += fmt::format("{:>4} {:>4}  {}\n", index, step.lag, describe_step(schedule, step));
  }
  return text;
}

}  // namespace rf::schedule
