#include "communicator.hpp"

#include <algorithm>

namespace rf::python {
namespace {

constexpr auto kTurnNap = std::chrono::milliseconds(20);

std::unordered_set<Communicator*>& open_communicators() {
  static auto& open = *new std::unordered_set<Communicator*>();
  return open;
}

bool has_ended(const std::weak_ptr<Call>& call) {
  const std::shared_ptr<Call> alive = call.lock();
  return !alive || (alive->has_ended() && !alive->recv.is_staged());
}

}  // namespace

Communicator::Communicator(rf_comm* comm)
    : comm_(comm), rank_(rf_comm_rank(comm)), size_(rf_comm_size(comm)) {
  open_communicators().insert(this);
}

Communicator::~Communicator() { close(); }

rf_comm* Communicator::handle() const {
  if (forks_ != fork_count()) {
    raise_invalid("comm belongs to the parent process, and cannot be used after a fork");
  }
  if (is_closed_) raise_invalid("comm has been closed");
  return comm_;
}

bool Communicator::take_turn() {
  for (bool has_turn = turn_.try_lock(); !has_turn; has_turn = turn_.try_lock_for(kTurnNap)) {
    if (run_signal_handlers() != 0) {
      abort();
      return false;
    }
  }
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  return true;
}

void Communicator::end_turn() {
  holder_.store({}, std::memory_order_relaxed);
  turn_.unlock();
}

void Communicator::refuse() {
  (void)in_turn(
      [](rf_comm* comm) { return rf_all_reduce(comm, nullptr, nullptr, 0, 0, 0, nullptr); });
  check(RF_OK);
}

void Communicator::abort() {
  if (comm_ != nullptr) rf_comm_abort(comm_);
}

void Communicator::close() {
  if (std::exchange(is_closed_, true)) return;
  open_communicators().erase(this);
  users_ == 0 ? destroy() : abort();
}

void Communicator::close_all() {
  // Closing lets other threads run, and open or free communicators.
  while (!open_communicators().empty()) {
    Communicator* comm = *open_communicators().begin();
    const nb::object keeper = nb::find(comm);
    comm->close();
  }
}

void Communicator::destroy() {
  if (comm_ == nullptr) return;
  for (rf_sharded_table* table : std::exchange(tables_, {})) rf_sharded_table_destroy(table);
  without_gil([comm = std::exchange(comm_, nullptr)] {
    rf_comm_destroy(comm);
    return RF_OK;
  });
  std::exchange(orphans_, {});
}

void Communicator::forget_ended_collectives() {
  while (!under_way_.empty() && has_ended(under_way_.front())) under_way_.pop_front();
  if (under_way_.empty()) has_copy_under_way_ = false;
}

void Communicator::note_under_way(const std::shared_ptr<Call>& collective) {
  forget_ended_collectives();
  under_way_.emplace_back(collective);
  has_copy_under_way_ |= collective->recv.has_copy();
}

void Communicator::await_hidden_dependencies(const Call& collective) {
  if (!has_copy_under_way_ && !collective.send.has_copy() && !collective.recv.has_copy()) return;
  forget_ended_collectives();
  // Other threads change the list during a wait.
  for (const std::weak_ptr<Call>& entry : std::deque(under_way_)) {
    const std::shared_ptr<Call> earlier = entry.lock();
    if (earlier && (earlier->recv.hides_overlap_with(collective.send) ||
                    earlier->recv.hides_overlap_with(collective.recv))) {
      // The new call reports any failure.
      (void)while_waiting([&] { return rf_request_wait(earlier->request.get()); });
      check(RF_OK);
      earlier->empty_staging();
    }
  }
}

void Communicator::adopt(std::shared_ptr<Call> call) { orphans_.push_back(std::move(call)); }

void Communicator::release_orphans() {
  if (orphans_.empty()) return;
  // Releasing an array may run any Python code, so that waits until the list is in order.
  std::vector<std::shared_ptr<Call>> ended;
  while (!orphans_.empty() && orphans_.front()->has_ended()) {
    ended.push_back(std::move(orphans_.front()));
    orphans_.pop_front();
  }
  // Others may have ended behind a receive that takes long.
  if (orphans_.size() <= orphans_to_sweep_) return;
  for (std::shared_ptr<Call>& call : orphans_) {
    if (call->has_ended()) ended.push_back(std::move(call));
  }
  std::erase(orphans_, nullptr);
  orphans_to_sweep_ = 2 * orphans_.size();
}

void Communicator::release(rf_sharded_table* table) {
  if (tables_.erase(table) != 0) rf_sharded_table_destroy(table);
}

}  // namespace rf::python
