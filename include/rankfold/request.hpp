// Calls that go on while the caller does other things. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <rankfold/error.hpp>
#include <utility>

namespace rankfold {

// Runs when a request ends, on whichever thread ends it, with its error if it failed. That may be
// before the call has returned and filled in its Request. It must not throw.
using OnComplete = std::function<void(const std::optional<Error>& error)>;

namespace detail {

struct Launcher;

// An OnComplete that lives as long as its Request, and as any run of that request.
class Completion {
 public:
  struct Release {
    void operator()(Completion* completion) const noexcept {
      if (--completion->shares_ == 0) delete completion;
    }
  };
  using Share = std::unique_ptr<Completion, Release>;

  static Share make(const OnComplete& function) {
    return Share(function ? new Completion(function) : nullptr);
  }

  // begin() returns a status. A run that it starts holds a share until it calls end_run.
  template <typename Begin>
  static rf_status begin_run(const Share& completion, Begin begin) {
    if (!completion) return begin();
    ++completion->shares_;
    const rf_status status = begin();
    if (status != RF_OK) --completion->shares_;
    return status;
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): an exception cannot cross the C ABI.
  static void end_run(void* context, rf_status status) noexcept {
    const Share completion(static_cast<Completion*>(context));
    std::optional<Error> error;
    if (status != RF_OK) error = last_error();
    completion->function_(error);
  }

 private:
  explicit Completion(OnComplete function) : function_(std::move(function)) {}

  OnComplete function_;
  std::atomic<int> shares_ = 1;
};

}  // namespace detail

// A call fills it in: `comm.all_reduce(data, op, {.request = &request})`. Destroying or replacing
// one waits for it to end, so that ranges which were declared before it outlive the call.
class Request {
 public:
  // Empty, as after a move: there is nothing to wait for.
  Request() noexcept = default;

  // For calls through the C ABI, but not for rf_request_start. This object still owns it.
  [[nodiscard]] rf_request* get() const noexcept { return request_.get(); }
  explicit operator bool() const noexcept { return request_ != nullptr; }

  // Whether it has ended. Both throw if it failed.
  [[nodiscard]] bool test() {
    int done = 1;
    if (request_) detail::check(rf_request_test(get(), &done));
    return done != 0;
  }
  void wait() {
    if (request_) detail::check(rf_request_wait(get()));
  }

  // Runs a persistent request again. It must not be under way.
  void start() {
    detail::check(
        detail::Completion::begin_run(completion_, [&] { return rf_request_start(get()); }));
  }

  // Lets it go on, and leaves this object empty.
  void detach() noexcept {
    rf_request_destroy(request_.release());
    completion_.reset();
  }

 private:
  friend detail::Launcher;

  struct WaitAndDestroy {
    void operator()(rf_request* request) const noexcept {
      rf_request_wait(request);
      rf_request_destroy(request);
    }
  };

  std::unique_ptr<rf_request, WaitAndDestroy> request_;
  detail::Completion::Share completion_;
};

namespace detail {

struct Launcher {
  // Returns call(&c_options), with the request, callback and persistence that options ask for.
  template <typename Options, typename COptions, typename Call>
  static rf_status launch(const Options& options, COptions& c_options, Call call) {
    c_options.persistent = options.persistent ? 1 : 0;
    if (options.request == nullptr && !options.on_complete) return call(&c_options);

    Request request;
    request.completion_ = Completion::make(options.on_complete);
    rf_request* made = nullptr;
    if (options.request != nullptr) c_options.out_request = &made;
    if (options.on_complete) c_options.on_complete = Completion::end_run;
    c_options.on_complete_context = request.completion_.get();

    const auto begin = [&] { return call(&c_options); };
    const rf_status status =
        options.persistent ? begin() : Completion::begin_run(request.completion_, begin);
    request.request_.reset(made);
    if (made != nullptr) *options.request = std::move(request);
    return status;
  }
};

}  // namespace detail
}  // namespace rankfold
