#include "api/support/expect.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>

namespace rf::test {
namespace {

bool fail(const std::string& text, Where where) {
  ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << text;
  return false;
}

std::string outcome(rf_status status) {
  if (status == RF_OK) return "RF_OK";
  return std::string(rf_status_name(status)) + " (" + rf_last_error() + ")";
}

bool mentions(std::string_view message, std::string_view phrase) {
  const auto in_word = [&](size_t index) {
    return index < message.size() && std::isalnum(static_cast<unsigned char>(message[index])) != 0;
  };
  for (size_t start = message.find(phrase); start != std::string_view::npos;
       start = message.find(phrase, start + 1)) {
    if (!in_word(start - 1) && !in_word(start + phrase.size())) return true;
  }
  return false;
}

}  // namespace

bool expect_ok(rf_status status, Where where) { return expect_one_of(status, {RF_OK}, where); }

bool expect_error(rf_status status, rf_status expected, Phrases phrases, Where where) {
  if (!expect_one_of(status, {expected}, where)) return false;
  if (std::string_view(rf_last_error()).empty()) return fail("the error has no message", where);
  for (const std::string_view phrase : phrases) {
    if (!mentions(rf_last_error(), phrase)) {
      return fail(outcome(status) + " does not say \"" + std::string(phrase) + '"', where);
    }
  }
  return true;
}

bool expect_one_of(rf_status status, std::initializer_list<rf_status> allowed, Where where) {
  if (std::ranges::count(allowed, status) > 0) return true;
  std::string names;
  for (const rf_status each : allowed) {
    names += names.empty() ? "" : " or ";
    names += rf_status_name(each);
  }
  return fail("expected " + names + ", got " + outcome(status), where);
}

bool expect_no_fault(const std::string& fault, Where where) {
  return fault.empty() || fail(fault, where);
}

bool expect_correct(rf_comm* comm, const Call& call, uint64_t seed, Placement placement,
                    Where where) {
  return expect_no_fault(Trial(comm, call, seed, placement).run_and_find_fault(), where);
}

bool expect_fails(rf_comm* comm, const Call& call, rf_status expected, Phrases phrases,
                  Where where) {
  SCOPED_TRACE(describe(call));
  Trial trial(comm, call);
  return expect_error(trial.run(), expected, phrases, where) &&
         expect_no_fault(trial.fault_after_failure(), where);
}

bool expect_refused(rf_comm* comm, const Call& call, Phrases phrases,
                    const rf_call_options& options, Where where) {
  SCOPED_TRACE(describe(call));
  Trial trial(comm, call);
  return expect_error(trial.run(options), RF_ERROR_INVALID_ARGUMENT, phrases, where) &&
         expect_no_fault(trial.fault_before_start(), where);
}

void expect_correct_or(rf_status allowed, Trial& trial, Where where) {
  const rf_status status = trial.run();
  expect_one_of(status, {RF_OK, allowed}, where);
  expect_no_fault(status == RF_OK ? trial.fault_after_success() : trial.fault_after_failure(),
                  where);
}

void expect_usable(rf_comm* comm, Where where) {
  if (!expect_ok(rf_barrier(comm, nullptr), where)) return;
  uint64_t seed = 0;
  for (const Function function : kBasicCollectives) {
    for (const size_t count : {3, 9001}) {
      if (!expect_correct(comm, {function, count}, ++seed, kOutOfPlace, where)) return;
    }
  }
}

void make_good_calls(rf_comm* comm, int calls, Where where) {
  for (int call = 0; call < calls; ++call) {
    expect_correct(comm, {kAllReduce, 2}, call, kOutOfPlace, where);
  }
}

Failure failure_of(const rf_comm* comm) {
  rf_error_info info{};
  if (!expect_ok(rf_comm_get_error(comm, &info))) return {};
  return {.status = info.status,
          .call = info.call,
          .ranks = {info.ranks, info.ranks + info.rank_count},
          .message = info.message != nullptr ? info.message : ""};
}

void expect_ended(rf_comm* comm, rf_status expected, Where where) {
  const testing::ScopedTrace trace(where.file_name(), static_cast<int>(where.line()), "from here");
  const Failure failure = failure_of(comm);
  ASSERT_STREQ(rf_status_name(failure.status), rf_status_name(expected)) << failure.message;
  EXPECT_TRUE(std::ranges::is_sorted(failure.ranks));
  EXPECT_NE(failure.message, "");

  std::vector<Call> calls = {{kBarrier}, {kAllReduce, 0}};
  for (const Function function : kDataCollectives) calls.push_back({function, 4});
  if (rf_comm_size(comm) > 1) {
    const int peer = rf_comm_rank(comm) == 0 ? 1 : 0;
    calls.insert(calls.end(), {send_to(peer, 4), recv_from(peer, 4), send_recv(peer, peer, 4)});
  }
  for (const Call& call : calls) {
    if (!expect_fails(comm, call, expected, {failure.message}, where)) return;
  }
  EXPECT_EQ(failure_of(comm).message, failure.message);
}

void expect_ended_by(rf_comm* comm, rf_status expected, const std::vector<int>& ranks,
                     Where where) {
  expect_ended(comm, expected, where);
  const Failure failure = failure_of(comm);
  if (failure.ranks != ranks) {
    fail("the ranks at fault are " + testing::PrintToString(failure.ranks) + ", not " +
             testing::PrintToString(ranks) + ": " + failure.message,
         where);
  }
}

}  // namespace rf::test
