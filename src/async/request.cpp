#include "async/request.hpp"

#include <algorithm>

#include "async/driver.hpp"
#include "async/service.hpp"
#include "async/thread_state.hpp"
#include "base/last_error.hpp"

namespace rf::async {
namespace {

// A shorter call takes less time than waking the service thread does.
constexpr size_t kUrgentBytes = 128 * kKiB;

size_t bytes_of(Operation& operation) {
  const engine::Task* task = operation.task();
  return task == nullptr ? operation.transfer()->bytes
                         : std::max(task->plan->send_bytes, task->plan->recv_bytes);
}

}  // namespace

void Request::add(const std::shared_ptr<Queue>& queue, Operation operation) {
  if (std::ranges::find(queues_, queue) == queues_.end()) queues_.push_back(queue);
  operation.request = this;
  operation.queue = queue.get();
  operations_.push_back(std::move(operation));
}

void Request::finish_setup(const Completion& completion) {
  completion_ = completion;
  if (completion.blocks()) return;
  bool has_script = false;
  for (Operation& operation : operations_) {
    operation.is_urgent =
        completion.callback != nullptr || operation.script || bytes_of(operation) >= kUrgentBytes;
    if (operation.script) has_script = true;
  }
  for (const auto& queue : queues_) {
    // A world of one is done at once, unless it waits for a device. But a callback may have to
    // leave the telling to others.
    if (queue->board().size() > 1 || has_script || completion.callback != nullptr) watch(queue);
  }
  if (completion.out_request == nullptr) return;
  for_handle_ = shared_from_this();
  *completion.out_request = reinterpret_cast<rf_request*>(this);
}

void Request::drop_handle() noexcept {
  // Its last owner may be this very member.
  if (home_.is_current()) std::shared_ptr<Request>().swap(for_handle_);
}

void Request::check_at_home() const {
  if (!home_.is_current()) {
    throw_invalid("the request belongs to the parent process, and cannot be used after a fork");
  }
}

void Request::check_can_restart() const {
  check_at_home();
  if (!completion_.persistent) throw_invalid("request is not persistent");
  if (!is_over_for_caller()) throw_invalid("request is under way");
  for (const auto& queue : queues_) queue->check_usable();
}

bool Request::is_over_for_caller() const {
  return has_ended() || (thread_state.ending == this && remaining_.load() == 0);
}

void Request::begin_run() {
  for_run_ = shared_from_this();
  error_.reset();
  has_error_.store(false, std::memory_order_relaxed);
  remaining_.store(operations_.size(), std::memory_order_relaxed);
  ++runs_begun_;
}

void Request::hold_queues() {
  if (completion_.callback == nullptr || queues_.size() < 2) return;
  holds_queues_ = true;
  for (const auto& queue : queues_) queue->hold_for_callback();
}

void Request::run() {
  const std::shared_ptr<Request> self = shared_from_this();
  begin_run();
  if (operations_.empty()) {
    cancel(nullptr);
    return;
  }
  Visit visit(queues_, this);
  hold_queues();
  Queue::push(operations_);
  if (completion_.blocks()) {
    visit.drive_until([this] { return has_ended(); });
    throw_if_failed();
  } else {
    visit.set_going();
  }
}

void Request::cancel(const Error* error) {
  if (error == nullptr && thread_state.ending == this) {
    ++repeats_;
    return;
  }
  const std::shared_ptr<Request> self = shared_from_this();
  if (error != nullptr) error_ = *error;
  remaining_.store(0);
  for (bool is_last = false; !is_last;) {
    (void)run_callback();
    is_last = repeats_ == 0;
    if (!is_last) --repeats_;
    declare_ended();
  }
}

// Both hold the request while they poll, since its callback may drop the handle.
void Request::test(int& done) {
  check_at_home();
  const std::shared_ptr<Request> self = is_over_for_caller() ? nullptr : shared_from_this();
  if (self) Visit(queues_, this, Visit::Return::kSoon).poll();
  if (!is_over_for_caller()) return;
  done = 1;
  throw_if_failed();
}

void Request::wait() {
  check_at_home();
  if (is_deferred_.load(std::memory_order_relaxed)) {
    throw_invalid("request is in a group that is still open, so it has not started");
  }
  const std::shared_ptr<Request> self = is_over_for_caller() ? nullptr : shared_from_this();
  if (self) Visit(queues_, this).drive_until([this] { return is_over_for_caller(); });
  throw_if_failed();
}

void Request::notify(rf_completion_callback callback, void* context) {
  check_at_home();
  if (callback == nullptr) throw_invalid("callback is NULL");
  if (completion_.persistent) throw_invalid("request is persistent");
  if (notice_.callback != nullptr) throw_invalid("request already has a callback to notify");
  notice_ = {.callback = callback, .context = context};
  // Once the state is set, the callback may lead another thread to drop the handle.
  const std::shared_ptr<Request> self = shared_from_this();
  if (notice_state_.exchange(NoticeState::kWanted) == NoticeState::kEnded) {
    call(notice_);
  } else {
    nudge_service(true);
  }
}

void Request::throw_if_failed() const {
  if (error_) throw Error(*error_);
}

void Request::note_error(const Error& error) {
  if (!has_error_.exchange(true)) error_ = error;
}

std::shared_ptr<Request> Request::run_callback() {
  std::shared_ptr<Request> self = std::move(for_run_);
  if (completion_.callback != nullptr) {
    const Queues held = std::exchange(holds_queues_, false) ? Queues(queues_) : Queues();
    for (const auto& queue : held) queue->begin_callback();
    const ThreadState outer = std::exchange(thread_state, {.ending = this});
    call(completion_);
    thread_state = outer;
    for (const auto& queue : held) queue->end_callback();
  }
  if (notice_state_.exchange(NoticeState::kEnded) == NoticeState::kWanted) call(notice_);
  return self;
}

void Request::call(const Completion& completion) const {
  if (error_) set_last_error("", *error_);
  try {
    completion.callback(completion.context, error_ ? error_->status() : RF_OK);
  } catch (const std::exception&) {
    // There is no caller to hand it to.
  }
}

}  // namespace rf::async
