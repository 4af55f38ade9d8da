#include "communicator.hpp"

#include <cstring>
#include <thread>

#include "work.hpp"

namespace rf::nccl {
namespace {

std::atomic<Communicator*> newest_communicator = nullptr;
std::atomic<uintptr_t> handles_made = 0;

[[noreturn]] void throw_unknown_op(int op) {
  throw_invalid("op is " + std::to_string(op) +
                ", which is neither built in nor a live op of this communicator");
}

}  // namespace

Communicator::Use::~Use() {
  if (owner_ == nullptr) return;
  Lock lock(owner_->mutex_);
  --owner_->users_;
  owner_->release_if_unused(std::move(lock));
}

Communicator& Communicator::make(Config config, int device) {
  auto* made = new Communicator(std::move(config), device);
  made->older_ = newest_communicator.exchange(made);
  return *made;
}

const char* Communicator::name_of(ncclComm_t handle) {
  const bool is_ours = handle != nullptr && std::memcmp(handle, &kMagic, sizeof kMagic) == 0;
  return is_ours ? reinterpret_cast<Communicator*>(handle)->config_.name.c_str() : "";
}

Communicator& Communicator::from_handle(ncclComm_t handle) {
  if (handle == nullptr) throw_invalid("comm is NULL");
  auto* self = reinterpret_cast<Communicator*>(handle);
  if (self->magic_ != kMagic) throw_invalid("comm is no communicator of this library");
  return *self;
}

void Communicator::adopt(rf_comm* comm) {
  Lock lock(mutex_);
  comm_ = comm;
  release_if_unused(std::move(lock));
}

void Communicator::fail_creation(const Failure& failure) {
  const Lock lock(mutex_);
  if (!closed_) creation_failure_ = failure;
}

void Communicator::check_open() const {
  if (closed_) throw_invalid(aborted_ ? "comm has been aborted" : "comm has been destroyed");
}

void Communicator::check_created() const {
  check_open();
  if (creation_failure_) throw Failure(*creation_failure_);
  if (comm_ == nullptr) {
    throw Failure(ncclInvalidUsage,
                  "comm cannot be used before the group that creates it has ended");
  }
}

void Communicator::settle(Lock& lock) {
  while (const std::shared_ptr<Work> work = work_) {
    lock.unlock();
    work->wait();
    lock.lock();
    if (work_ == work) work_.reset();
  }
}

Communicator::Use Communicator::enter() {
  Lock lock(mutex_);
  settle(lock);
  check_created();
  ++users_;
  return {*this, comm_};
}

int Communicator::query(int (*property)(const rf_comm*)) {
  Lock lock(mutex_);
  if (comm_ == nullptr) settle(lock);
  check_created();
  return property(comm_);
}

void Communicator::set_work(const std::shared_ptr<Work>& work) {
  const Lock lock(mutex_);
  if (!closed_) work_ = work;
}

void Communicator::refuse_collective() noexcept {
  try {
    constexpr rf_dtype kNoDtype = 0;
    (void)rf_all_gather(enter().comm(), nullptr, nullptr, 0, kNoDtype, nullptr);
  } catch (const std::exception&) {
    // A communicator that cannot be entered makes no further calls.
  }
}

Communicator::State Communicator::poll() {
  const Lock lock(mutex_);
  check_open();
  if (work_ && work_->has_ended()) work_.reset();
  State state{work_ != nullptr || comm_ == nullptr, std::nullopt};
  // Until the work has ended, its buffers are not the caller's.
  if (work_) return state;
  state.failure = creation_failure_;
  if (comm_ != nullptr) {
    rf_error_info error{};
    check(rf_comm_get_error(comm_, &error));
    if (error.status != RF_OK) state.failure.emplace(error.status, error.message);
  }
  state.is_news = state.failure && !std::exchange(failure_was_polled_, true);
  return state;
}

// Programs also abort as their ordinary way out, and then slower ranks must finish their calls.
void Communicator::abort_if_busy() {
  if (comm_ != nullptr && (users_ != 0 || (work_ && !work_->has_ended()))) {
    (void)rf_comm_abort(comm_);
  }
}

void Communicator::interrupt() {
  Lock lock(mutex_);
  abort_if_busy();
  settle(lock);
  while (users_ != 0) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    lock.lock();
  }
}

void Communicator::destroy() {
  Lock lock(mutex_);
  settle(lock);
  check_open();
  close(std::move(lock));
}

void Communicator::abort() {
  Lock lock(mutex_);
  check_open();
  aborted_ = true;
  abort_if_busy();
  const std::shared_ptr<Work> work = std::move(work_);
  // A blocked call is not waited for: its group may also wait for the next communicator to abort.
  close(std::move(lock));
  if (work && work->has_thread()) work->wait();
}

void Communicator::close(Lock lock) {
  closed_ = true;
  creation_failure_.reset();
  ops_.clear();
  registrations_.clear();
  release_if_unused(std::move(lock));
}

void Communicator::release_if_unused(Lock lock) {
  if (!closed_ || users_ != 0) return;
  rf_comm* const comm = std::exchange(comm_, nullptr);
  lock.unlock();
  rf_comm_destroy(comm);
}

int Communicator::add_op(const PreMul& op) {
  const Lock lock(mutex_);
  check_open();
  while (true) {
    const int handle = ncclNumOps + static_cast<int>(handles_made++ % (ncclMaxRedOp - ncclNumOps));
    if (ops_.emplace(handle, op).second) return handle;
  }
}

PreMul Communicator::find_op(int op) {
  const Lock lock(mutex_);
  check_open();
  const auto found = ops_.find(op);
  if (found == ops_.end()) throw_unknown_op(op);
  return found->second;
}

void Communicator::remove_op(int op) {
  const Lock lock(mutex_);
  check_open();
  if (op >= 0 && op < ncclNumOps) throw_invalid("op is built in, and cannot be destroyed");
  if (ops_.erase(op) == 0) throw_unknown_op(op);
}

uintptr_t Communicator::add_registration() {
  const Lock lock(mutex_);
  check_open();
  return *registrations_.insert(++handles_made).first;
}

void Communicator::remove_registration(uintptr_t registration) {
  const Lock lock(mutex_);
  check_open();
  if (registration != 0 && registrations_.erase(registration) == 0) {
    throw_invalid("the handle is no live registration of this communicator");
  }
}

}  // namespace rf::nccl
