#include "api/support/request.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace rf::test {
namespace {

template <typename Options>
Options options_for(const Launch& launch, rf_request** out_request) {
  Options options{};
  options.struct_size = sizeof options;
  if (launch.has_handle) options.out_request = out_request;
  if (launch.completion != nullptr) options.on_complete = Completion::callback;
  options.on_complete_context = launch.completion;
  options.persistent = launch.persistent ? 1 : 0;
  return options;
}

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

rf_status run_in_group(Trial& trial, const rf_call_options& options, const Launch* launch,
                       rf_request** out_request) {
  expect_ok(rf_group_start());
  const rf_status status = trial.run(options);
  const bool blocks = launch == nullptr || status != RF_OK;
  const auto group =
      blocks ? rf_group_options{} : options_for<rf_group_options>(*launch, out_request);
  const rf_status ending = rf_group_end(&group);
  return status != RF_OK ? status : ending;
}

}  // namespace

void Completion::callback(void* context, rf_status status) {
  Completion& self = *static_cast<Completion*>(context);
  self.status_ = status;
  if (status != RF_OK) self.message_ = rf_last_error();
  if (self.action) self.action();
  ++self.runs_;
}

Request start(Trial& trial, const Launch& launch, Where where) {
  rf_request* request = nullptr;
  auto options = options_for<rf_call_options>(launch, &request);
  options.timeout_seconds = launch.timeout_seconds;
  expect_ok(trial.run(options), where);
  return Request(request);
}

Request end_group(const Launch& launch, Where where) {
  rf_request* request = nullptr;
  const auto options = options_for<rf_group_options>(launch, &request);
  expect_ok(rf_group_end(&options), where);
  return Request(request);
}

rf_status in_group(const std::function<void()>& body) {
  expect_ok(rf_group_start());
  body();
  return rf_group_end(nullptr);
}

bool is_done(const Request& request, Where where) {
  int done = -1;
  expect_ok(rf_request_test(request.get(), &done), where);
  EXPECT_NE(done, -1);
  return done != 0;
}

bool expect_ends_correctly(const Request& request, const Trial& trial, Where where) {
  return expect_ok(rf_request_wait(request.get()), where) &&
         expect_no_fault(trial.fault_after_success(), where);
}

rf_status run_as(Style style, Trial& trial, double timeout_seconds) {
  const bool is_grouped = style == kGrouped || style == kWaitedGroup;
  Completion completion;
  const Launch launch{.completion = style == kCalledBack ? &completion : nullptr,
                      .persistent = style == kPersistent,
                      .has_handle = style != kBlocking && style != kGrouped};
  rf_request* handle = nullptr;
  auto options = is_grouped ? rf_call_options{} : options_for<rf_call_options>(launch, &handle);
  options.timeout_seconds = timeout_seconds;
  rf_status status =
      is_grouped ? run_in_group(trial, options, launch.has_handle ? &launch : nullptr, &handle)
                 : trial.run(options);
  const Request request(handle);
  EXPECT_EQ(handle != nullptr, status == RF_OK && launch.has_handle);
  if (handle == nullptr) return status;

  if (style == kPersistent) status = rf_request_start(handle);
  if (status != RF_OK) return status;
  if (style == kPolled) {
    int done = 0;
    while ((status = rf_request_test(handle, &done)) == RF_OK && done == 0) nap();
    EXPECT_NE(done, 0);
    return status;
  }
  while (style == kCalledBack && completion.runs() == 0) nap();
  status = rf_request_wait(handle);
  if (style == kCalledBack) {
    EXPECT_EQ(completion.runs(), 1);
    EXPECT_EQ(completion.status(), status);
    EXPECT_EQ(completion.message(), status == RF_OK ? "" : rf_last_error());
  }
  return status;
}

bool expect_correct_as(Style style, rf_comm* comm, const Call& call, uint64_t seed, Where where) {
  Trial trial(comm, call, seed, kEachRankChooses);
  const rf_status status = run_as(style, trial);
  if (status == RF_OK && trial.fault_after_success().empty()) return true;
  SCOPED_TRACE(describe(call) + " in style " + std::to_string(style));
  return expect_ok(status, where) && expect_no_fault(trial.fault_after_success(), where);
}

void Batch::add(rf_comm* comm, const Call& call, uint64_t seed, Placement placement, Where where) {
  expect_ok(trials_.emplace_back(comm, call, seed, placement).run(), where);
}

void Batch::add_request(rf_comm* comm, const Call& call, uint64_t seed, Placement placement,
                        Where where) {
  requests_.push_back(start(trials_.emplace_back(comm, call, seed, placement), {}, where));
}

void Batch::renew() {
  for (Trial& trial : trials_) trial.renew();
}

bool Batch::expect_correct(uint64_t seed, Where where) const {
  std::vector<rf_request*> order(requests_.size());
  std::ranges::transform(requests_, order.begin(), &Request::get);
  Random(seed).shuffle(order);
  // Even after a failure, all must have ended before their buffers go.
  bool ended_well = true;
  for (rf_request* request : order) {
    const rf_status status = rf_request_wait(request);
    ended_well = ended_well && expect_ok(status, where);
  }
  return ended_well && std::ranges::all_of(trials_, [&](const Trial& trial) {
           return expect_no_fault(trial.fault_after_success(), where);
         });
}

void Batch::expect_failed(rf_status expected, Phrases phrases, Where where) const {
  for (const Request& request : requests_) {
    expect_error(rf_request_wait(request.get()), expected, phrases, where);
  }
  for (const Trial& trial : trials_) expect_no_fault(trial.fault_after_failure(), where);
}

}  // namespace rf::test
