#include "schedule/shape.hpp"

#include "schedule/symbols.hpp"

namespace rf::schedule {
namespace {

bool lies_in(Stretch stretch, size_t size) { return size_t{stretch.first} + stretch.count <= size; }

// These give what is wrong, or null.
const char* judge_peers(const Schedule& schedule, Peers peers, int rank, std::vector<bool>& seen) {
  if (!lies_in(peers, schedule.peers.size())) return "has peers beyond the list";
  for (const int peer : schedule.ranks(peers)) {
    if (peer < 0 || std::cmp_greater_equal(peer, seen.size()) || peer == rank) {
      return "has a peer that is no other rank";
    }
    if (seen[peer]) return "has a peer twice";
    seen[peer] = true;
  }
  for (const int peer : schedule.ranks(peers)) seen[peer] = false;
  return nullptr;
}

const char* judge_places(const Schedule& schedule, const Part& part) {
  for (const Place place : {part.source, part.second, part.sink}) {
    if (place.region == Region::kScratch &&
        (place.offset >= schedule.slots.size() || schedule.slots[place.offset].depth == 0)) {
      return "uses a slot that the scratch lacks";
    }
  }
  if (part.second && part.second.region != Region::kScratch) {
    return "has a second operand outside scratch";
  }
  if (part.sink.region == Region::kInput || part.sink.region == Region::kOwnScale) {
    return "writes to the input";
  }
  return nullptr;
}

const char* judge_operands(const Step& step, const Part& part) {
  const size_t operands = step.from.count + (part.source ? 1 : 0) + (part.second ? 1 : 0);
  if (step.action == Action::kCopy && step.parts.count == 1) {
    const bool sends = step.to.count != 0;
    if (part.second || (sends && (part.sink || step.from.count != 0)) || step.from.count > 1) {
      return "is a copy of one part, so it can only send, only receive from one peer, or only copy";
    }
  }
  if (part.bytes == 0) return nullptr;
  if (step.source_index > step.from.count) return "puts its source beyond its operands";
  if (!part.sink && step.to.count == 0) return "puts its result nowhere";
  switch (step.action) {
    case Action::kCopy:
      return operands == 1 ? nullptr : "is a copy without exactly one operand";
    case Action::kZero:
      return operands == 0 && step.to.count == 0 ? nullptr : "fills zeros, but does more";
    default:
      return operands != 0 ? nullptr : "folds nothing";
  }
}

const char* judge_step(const Schedule& schedule, const Step& step, int rank,
                       std::vector<bool>& seen) {
  for (const Peers peers : {step.from, step.to}) {
    if (const char* fault = judge_peers(schedule, peers, rank, seen)) return fault;
  }
  if (!lies_in(step.parts, schedule.parts.size())) return "has parts beyond the list";
  size_t longest = 0;
  for (const Part& part : schedule.parts_of(step)) {
    if (const char* fault = judge_places(schedule, part)) return fault;
    if (const char* fault = judge_operands(step, part)) return fault;
    longest = std::max(longest, part.bytes);
  }
  return longest == step.bytes ? nullptr : "is not as long as its longest part";
}

// The engine may take a call's first sends while earlier calls still use the queues from its peers,
// the scratch, and buffers that are this call's output.
void check_sends_ahead(const Schedule& schedule, int rank) {
  for (size_t index = 0; index < schedule.steps.size(); ++index) {
    const Step& step = schedule.steps[index];
    if (step.action != Action::kCopy || step.to.count == 0 || step.lag != 0) return;
    const auto writes = [](const Part& part) { return static_cast<bool>(part.sink); };
    if (step.from.count != 0 || std::ranges::any_of(schedule.parts_of(step), writes)) {
      throw_flaw("rank {}, step {} may run ahead of earlier calls, so it can only send", rank,
                 index);
    }
  }
}

}  // namespace

void check_shape(const Schedule& schedule, int rank, int size) {
  if (schedule.chunk_bytes == 0) throw_flaw("rank {} has chunks of 0 bytes", rank);
  std::vector<bool> seen(size);
  for (size_t index = 0; index < schedule.steps.size(); ++index) {
    if (const char* fault = judge_step(schedule, schedule.steps[index], rank, seen)) {
      throw_flaw("rank {}, step {} {}", rank, index, fault);
    }
  }
  check_sends_ahead(schedule, rank);
}

}  // namespace rf::schedule
