// Trials as requests and in groups.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/support/expect.hpp"
#include "api/support/trial.hpp"

namespace rf::test {

struct RequestDeleter {
  void operator()(rf_request* request) const { rf_request_destroy(request); }
};
using Request = std::unique_ptr<rf_request, RequestDeleter>;

// What a completion callback saw. It must outlive its request.
class Completion {
 public:
  static void callback(void* context, rf_status status);

  // Counts a run only once it is over, so the rest can then be read from any thread.
  [[nodiscard]] int runs() const { return runs_; }
  [[nodiscard]] rf_status status() const { return status_; }
  [[nodiscard]] const std::string& message() const { return message_; }

  std::function<void()> action;  // Runs inside the callback.

 private:
  std::atomic<int> runs_ = 0;
  rf_status status_ = RF_ERROR_INTERNAL;
  std::string message_;
};

// How a call or a group is made non-blocking.
struct Launch {
  Completion* completion = nullptr;
  bool persistent = false;
  bool has_handle = true;
  double timeout_seconds = 0;  // For a call only.
};

// Both fail the test if the request cannot be made.
Request start(Trial& trial, const Launch& launch = {}, Where where = Where::current());
Request end_group(const Launch& launch, Where where = Where::current());

// Gives the status of a blocking group of whatever calls body makes.
rf_status in_group(const std::function<void()>& body);

[[nodiscard]] bool is_done(const Request& request, Where where = Where::current());
// Waits for the request, and checks the trial's result.
bool expect_ends_correctly(const Request& request, const Trial& trial,
                           Where where = Where::current());

// The ways to make one call and see it to its end.
enum Style : uint8_t {
  kBlocking,
  kWaited,
  kPolled,
  kCalledBack,
  kPersistent,
  kGrouped,
  kWaitedGroup
};
inline constexpr std::array kStyles = {kBlocking,   kWaited,  kPolled,     kCalledBack,
                                       kPersistent, kGrouped, kWaitedGroup};

// Gives the first status that is not RF_OK, which rf_last_error() then explains.
rf_status run_as(Style style, Trial& trial, double timeout_seconds = 0);
bool expect_correct_as(Style style, rf_comm* comm, const Call& call, uint64_t seed,
                       Where where = Where::current());

// Trials that are under way together.
class Batch {
 public:
  // Makes the call with no request of its own, as for a group.
  void add(rf_comm* comm, const Call& call, uint64_t seed = 0, Placement placement = kOutOfPlace,
           Where where = Where::current());
  void add_request(rf_comm* comm, const Call& call, uint64_t seed = 0,
                   Placement placement = kOutOfPlace, Where where = Where::current());
  void renew();

  // Waits for the requests in an order that seed picks, and checks every result.
  bool expect_correct(uint64_t seed = 0, Where where = Where::current()) const;
  // Every request ends with this error.
  void expect_failed(rf_status expected, Phrases phrases = {},
                     Where where = Where::current()) const;

 private:
  std::deque<Trial> trials_;
  std::vector<Request> requests_;
};

}  // namespace rf::test
