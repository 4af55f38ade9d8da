#include "async/queue.hpp"

#include <thread>

#include "async/request.hpp"
#include "async/thread_state.hpp"

namespace rf::async {

Queue::Queue(const Setup& setup)
    : board_memory_(setup.board_memory),
      board_(setup.board),
      crowded_(setup.crowded),
      default_timeout_(setup.settings.timeout),
      on_wait_(setup.on_wait),
      health_(board_, setup.settings, setup.original_ranks),
      backlog_(setup.engine, board_, finished_) {}

void Queue::check_at_home() const {
  if (!home_.is_current()) {
    throw_invalid("comm belongs to the parent process, and cannot be used after a fork");
  }
}

void Queue::check_open() const {
  check_at_home();
  if (bypassed_.load()) throw_invalid("comm is in use by another call");
  if (sealed_.load()) throw Error(*seal_reason_);
}

void Queue::throw_unusable() const {
  check_open();
  if (health_.has_failed()) throw Error(*health_.failure());
  throw_invalid("comm is in use by another call");
}

bool Queue::has_backlog() {
  const std::scoped_lock lock(mutex_);
  return !backlog_.empty();
}

void Queue::push(std::span<Operation> operations) {
  while (!operations.empty()) {
    Queue& queue = *operations.front().queue;
    size_t count = 1;
    while (count < operations.size() && operations[count].queue == &queue) ++count;
    queue.push_own(operations.first(count));
    operations = operations.subspan(count);
  }
}

void Queue::push_own(std::span<Operation> operations) {
  const std::scoped_lock lock(mutex_);
  pending_ += operations.size();
  for (Operation& operation : operations) {
    if (operation.is_urgent) ++urgent_;
    operation.error = seal_reason_ ? &*seal_reason_ : nullptr;
    if (health_.has_failed()) operation.error = health_.failure();
    try {
      operation.error == nullptr ? backlog_.add(operation) : finished_.push_back(operation);
    } catch (const std::exception& cause) {
      fail_locked(cause);
    }
  }
}

Queue::Poll Queue::poll(const Request* wanted) {
  Poll result;
  if (is_idle()) return result;
  std::unique_lock lock(mutex_);
  try {
    if (!backlog_.empty()) result.progressed = backlog_.advance();
  } catch (const std::exception& cause) {
    fail_locked(cause);
  }
  if (!backlog_.empty()) result.awaited = backlog_.awaited();
  result.awaits_device = backlog_.awaits_device();
  result.progressed |= deliver(lock, wanted);
  return result;
}

void Queue::prepare_to_sleep() {
  if (board_.outlook() == nullptr) return;
  std::unique_lock lock(mutex_);
  try {
    backlog_.prepare_to_sleep();
  } catch (const std::exception& cause) {
    fail_locked(cause);
    deliver(lock, nullptr);
  }
}

Operation* Queue::take_finished(const Request* wanted) {
  // Nobody may come by a sealed queue again, so there even a callback tells all requests.
  if (!is_in_callback() || seal_reason_) return finished_.pop_front();
  return finished_.take([&](const Operation& one) { return one.request == wanted; });
}

// One request at a time, so that a callback can wait for one that has finished along with its own.
bool Queue::deliver(std::unique_lock<std::mutex>& lock, const Request* wanted) {
  bool delivered = false;
  while (Operation* operation = take_finished(wanted)) {
    delivered = true;
    Request& request = *operation->request;
    size_t count = 0;
    for (; operation != nullptr; ++count) {
      if (operation->is_urgent) --urgent_;
      if (operation->error != nullptr) request.note_error(*operation->error);
      const bool has_sibling = !finished_.empty() && finished_.front()->request == &request;
      operation = has_sibling ? finished_.pop_front() : nullptr;
    }
    if (!request.note_ends(count)) {
      pending_ -= count;
      continue;
    }
    ++callers_of_user_code_;
    lock.unlock();
    // The queue is not idle during the callback, whose calls therefore meet no bypass.
    std::shared_ptr<Request> ended = request.run_callback();
    pending_ -= count;
    ended->declare_ended();
    ended.reset();
    --callers_of_user_code_;
    doorbell().ring();
    lock.lock();
  }
  return delivered;
}

Duration Queue::next_nap(engine::Patience& patience) {
  Duration nap = std::chrono::milliseconds(1);
  ++callers_of_user_code_;
  std::optional<Error> abort;
  try {
    if (!sealed_.load()) nap = patience.next_nap();
  } catch (const Error& error) {
    abort = error;
  } catch (const std::exception&) {
    abort = engine::abort_error(board_.rank());
  }
  --callers_of_user_code_;
  if (!abort) return nap;
  fail(*abort);
  return {};
}

const Error& Queue::fail(const std::exception& cause) {
  std::unique_lock lock(mutex_);
  const Error& first = fail_locked(cause);
  deliver(lock, nullptr);
  return first;
}

const Error& Queue::fail_locked(const std::exception& cause) {
  const Error& first = health_.record(cause);
  backlog_.fail(first);
  return first;
}

void Queue::seal(const Error& reason) {
  std::unique_lock lock(mutex_);
  if (seal_reason_) return;
  seal_reason_ = reason;
  sealed_.store(true);
  if (!backlog_.empty()) {
    // Peers that read this rank's buffers must know before the caller has them back.
    board_.own().presence.store(engine::Presence::kDeparted);
    backlog_.fail(*seal_reason_);
  }
  deliver(lock, nullptr);
}

void Queue::await_callbacks() const {
  while (!is_in_callback() && callers_of_user_code_.load() != 0) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

}  // namespace rf::async
