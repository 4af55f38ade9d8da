// The coroutines in which scripts are written. One may co_await another, as if it called it.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace rf::comm::on_device {

class [[nodiscard]] Routine {
 public:
  struct promise_type;  // NOLINT(readability-identifier-naming)
  using Handle = std::coroutine_handle<promise_type>;

  struct ToCaller : std::suspend_always {
    [[nodiscard]] std::coroutine_handle<> await_suspend(Handle ended) const noexcept {
      return ended.promise().caller;
    }
  };

  struct promise_type {
    Routine get_return_object() { return Routine(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ToCaller final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr error;
  };

  Routine() = default;
  Routine(Routine&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Routine& operator=(Routine&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Routine() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] Handle handle() const { return handle_; }

  [[nodiscard]] bool await_ready() const { return false; }
  [[nodiscard]] Handle await_suspend(std::coroutine_handle<> caller) const {
    handle_.promise().caller = caller;
    return handle_;
  }
  void await_resume() const {
    if (handle_.promise().error) std::rethrow_exception(handle_.promise().error);
  }

 private:
  explicit Routine(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace rf::comm::on_device
