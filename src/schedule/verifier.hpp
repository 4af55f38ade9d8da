// Proves the schedules of one call, by running all of them on symbols as the engine would on data.
//
// Each rank takes its steps in a fixed order, over queues that keep order. So one run stands for
// all timings: they end in the same state, and longer queues can only help. It also stands for
// calls that overlap, since the engine sends ahead only once earlier calls have sent all they will.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "schedule/schedule.hpp"
#include "schedule/specification.hpp"

namespace rf::schedule {

// The first way in which the schedules, one for each rank, fall short. None means that
// - every rank ends, and every message has been read by then, so lenders can end too;
// - the steps that the engine may take ahead of earlier calls do nothing but send;
// - messages fit, and agree with their receivers in size and label;
// - nothing is read that is stale, unwritten or out of bounds, and folds get the forms they take;
// - each byte of the output is written once, with the right value, and nothing else is written;
// - in a call that synchronises, a chain of messages leads from every rank to each one's end;
// - all this holds in place too, where no input is overwritten that a peer may still be reading.
[[nodiscard]] std::optional<std::string> find_flaw(const Specification& specification,
                                                   std::span<const Schedule> schedules);

}  // namespace rf::schedule
