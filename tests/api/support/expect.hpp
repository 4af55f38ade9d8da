// Expectations about statuses and results. Each reports at its caller's line, and those that return
// a bool say whether they held. As functions they compile much faster than assertion macros.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "api/support/call.hpp"
#include "api/support/trial.hpp"

namespace rf::test {

using Where = std::source_location;
// Phrases that a message must hold as whole words, so that "rank 1" does not match "rank 12".
using Phrases = std::initializer_list<std::string_view>;

bool expect_ok(rf_status status, Where where = Where::current());
bool expect_error(rf_status status, rf_status expected, Phrases phrases = {},
                  Where where = Where::current());
bool expect_one_of(rf_status status, std::initializer_list<rf_status> allowed,
                   Where where = Where::current());
bool expect_no_fault(const std::string& fault, Where where = Where::current());

// Makes the call, and checks its result and that nothing else was written.
bool expect_correct(rf_comm* comm, const Call& call, uint64_t seed = 0,
                    Placement placement = kOutOfPlace, Where where = Where::current());
// Makes the call, and checks its status and that send is unchanged.
bool expect_fails(rf_comm* comm, const Call& call, rf_status expected, Phrases phrases = {},
                  Where where = Where::current());
// Makes the call, and checks that it is an invalid argument and wrote nothing.
bool expect_refused(rf_comm* comm, const Call& call, Phrases phrases,
                    const rf_call_options& options = {}, Where where = Where::current());
// For a call that need not notice a failure: it has a correct result, or gives that status.
void expect_correct_or(rf_status allowed, Trial& trial, Where where = Where::current());
// The basic collectives give correct results.
void expect_usable(rf_comm* comm, Where where = Where::current());
void make_good_calls(rf_comm* comm, int calls, Where where = Where::current());

struct Failure {
  rf_status status;
  uint64_t call;
  std::vector<int> ranks;
  std::string message;
};

[[nodiscard]] Failure failure_of(const rf_comm* comm);
// The communicator has failed with this status, and every function now gives the same error.
void expect_ended(rf_comm* comm, rf_status expected, Where where = Where::current());
// As expect_ended, and exactly these ranks are at fault.
void expect_ended_by(rf_comm* comm, rf_status expected, const std::vector<int>& ranks,
                     Where where = Where::current());

}  // namespace rf::test
