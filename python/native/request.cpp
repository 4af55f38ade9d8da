#include "request.hpp"

#include <algorithm>
#include <cmath>
#include <condition_variable>

#include "arguments.hpp"

namespace rf::python {
namespace {

using Seconds = std::chrono::duration<double>;

// Takes ended requests from the library's threads, which must never wait for the GIL.
class Inbox {
 public:
  // A forked child gets a new one, since its parent's may have been locked. Needs the GIL at first.
  static Inbox& get() {
    static Inbox* inbox = nullptr;
    if (inbox == nullptr || inbox->forks_ != fork_count()) inbox = new Inbox();
    return *inbox;
  }

  void expect() {
    const std::scoped_lock lock(mutex_);
    ++expected_;
  }
  void put(Request* request) {
    change([&] { requests_.push_back(request); });
  }
  void stop() {
    change([&] { is_stopped_ = true; });
  }

  Request* take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return (is_stopped_ && expected_ == 0) || !requests_.empty(); });
    if (requests_.empty()) return nullptr;
    Request* request = requests_.front();
    requests_.pop_front();
    --expected_;
    return request;
  }

 private:
  template <typename Change>
  void change(const Change& make) {
    {
      const std::scoped_lock lock(mutex_);
      make();
    }
    changed_.notify_one();
  }

  unsigned forks_ = fork_count();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Request*> requests_;
  size_t expected_ = 0;
  bool is_stopped_ = false;
};

}  // namespace

Request::Request(Communicator& comm, std::shared_ptr<Call> call)
    : keeper_(nb::find(comm)), comm_(comm), call_(std::move(call)) {}

Request::~Request() {
  if (!has_ended_ && !call_->has_ended()) comm_.adopt(std::move(call_));
}

nb::object Request::wait(nb::handle timeout) {
  if (result_.is_valid()) return result_;
  const double seconds = timeout.is_none() ? INFINITY : to_double(timeout, "timeout");
  if (!(seconds >= 0)) raise_invalid("timeout is {}; it should be 0 or more seconds", seconds);
  bool has_ended = true;
  const auto block = [&] {
    return std::isinf(seconds) ? rf_request_wait(call_->request.get())
                               : wait_at_most(seconds, has_ended);
  };
  check(has_ended_ ? rf_request_wait(call_->request.get()) : comm_.while_waiting(block));
  if (!has_ended) {
    raise_error(RF_ERROR_TIMEOUT,
                fmt::format("rank {} gave up waiting for a request after {:g} s; it goes on",
                            comm_.rank(), seconds));
  }
  has_ended_ = true;
  call_->empty_staging();
  return result_ = call_->result();
}

// The library has no wait that leaves the request running, so this polls, ever more slowly.
rf_status Request::wait_at_most(double seconds, bool& has_ended) {
  constexpr Seconds kYieldTime = std::chrono::microseconds(200);
  constexpr Seconds kLongestNap = std::chrono::milliseconds(10);
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    int done = 0;
    const rf_status status = rf_request_test(call_->request.get(), &done);
    const Seconds waited = std::chrono::steady_clock::now() - start;
    has_ended = done != 0;
    if (has_ended || status != RF_OK || waited.count() >= seconds) return status;
    if (run_signal_handlers() != 0) {
      comm_.abort();
      return RF_ERROR_ABORTED;
    }
    if (waited < kYieldTime) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min({waited / 16, kLongestNap, Seconds(seconds) - waited}));
    }
  }
}

bool Request::is_done() {
  has_ended_ = has_ended_ || call_->has_ended();
  if (has_ended_) call_->empty_staging();
  return has_ended_;
}

void Request::add_done_callback(nb::handle callback) {
  if (PyCallable_Check(callback.ptr()) == 0) {
    raise_invalid("callback is {}; it should be callable", describe(callback));
  }
  // Not later, since other threads run meanwhile.
  if (!is_done()) nb::module_::import_("rankfold._callbacks").attr("start")();
  if (callbacks_.is_valid()) {
    callbacks_.attr("append")(callback);
  } else if (has_ended_) {
    callback(nb::find(this));
  } else {
    nb::list callbacks;
    callbacks.append(callback);
    Inbox::get().expect();
    check(rf_request_notify(
        call_->request.get(),
        [](void* request, rf_status) { Inbox::get().put(static_cast<Request*>(request)); }, this));
    callbacks_ = std::move(callbacks);
    self_ = nb::find(this);
  }
}

nb::object Request::next_ended() {
  Request* request = without_gil([&inbox = Inbox::get()] { return inbox.take(); });
  if (request == nullptr) return nb::none();
  // The notice comes a moment before the end.
  while (!request->call_->has_ended()) std::this_thread::yield();
  request->has_ended_ = true;
  const nb::object self = std::move(request->self_);
  const nb::object callbacks = std::move(request->callbacks_);
  return nb::make_tuple(self, callbacks);
}

void Request::stop_callbacks() { Inbox::get().stop(); }

}  // namespace rf::python
