// Times several algorithms on one case. They take short turns on the same buffers, so that neither
// the machine's drift nor the placement of pages favours one.
#pragma once

#include <span>

#include "tune/referee.hpp"
#include "tune/row.hpp"

namespace rf::tune {

struct Contender {
  Timing* timing;
  bench::Backend* backend;  // Its communicator forces the timing's algorithm.
};

// Every rank calls this, and gets the same seconds in its timings. Each contender runs for about
// `seconds`. Throws rf::Error, also if one gives a wrong result.
void hold_contest(Referee& referee, const bench::Case& subject,
                  std::span<const Contender> contenders, double seconds);

}  // namespace rf::tune
