// What RANKFOLD_TRACE and RANKFOLD_STATS ask for, and the observer that serves both.
#pragma once

#include <memory>

#include "engine/observer.hpp"
#include "observe/place.hpp"

namespace rf::observe {

class Statistics;
class Trace;

// Shared by all communicators of a rank. Each is null if it is off, and is finished when its last
// holder goes or the process exits.
struct Outputs {
  std::shared_ptr<Trace> trace;
  std::shared_ptr<Statistics> statistics;
};

// Reads both variables. To be called before joining: the ranks then all have the trace open at one
// time, so none takes the others' events for those of an earlier run.
[[nodiscard]] Outputs open_outputs(int rank);

// Null if both are off.
[[nodiscard]] std::unique_ptr<engine::Observer> make_observer(const Outputs& outputs, Place place);

}  // namespace rf::observe
