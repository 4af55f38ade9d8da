// What goes on after a call has returned ncclInProgress.
#pragma once

#include <rankfold/rankfold.h>

#include <future>

namespace rf::nccl {

// Tells only of the end. A failure shows in the state of the communicators that it concerns.
class Work {
 public:
  explicit Work(rf_request* request) : request_(request) {}
  explicit Work(std::future<void> thread) : thread_(std::move(thread)) {}
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() { rf_request_destroy(request_); }

  [[nodiscard]] bool has_thread() const { return request_ == nullptr; }

  [[nodiscard]] bool has_ended() const {
    if (has_thread()) return thread_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    int done = 0;
    return rf_request_test(request_, &done) != RF_OK || done != 0;
  }

  void wait() const { has_thread() ? thread_.wait() : (void)rf_request_wait(request_); }

 private:
  rf_request* request_ = nullptr;
  std::shared_future<void> thread_;
};

}  // namespace rf::nccl
