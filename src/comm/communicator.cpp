#include "comm/communicator.hpp"

#include <thread>

#include "engine/diagnosis.hpp"
#include "transport/shm/shm_transport.hpp"

namespace rf::comm {
namespace {

// A world of one sends nothing, but still works in pieces so that an abort gets through.
constexpr size_t kLoneChunkBytes = kMiB;

[[noreturn]] void throw_forked() {
  throw_invalid("comm belongs to the parent process, and cannot be used after a fork");
}

std::byte* as_region(const void* buffer) {
  return static_cast<std::byte*>(const_cast<void*>(buffer));
}

engine::Task make_task(const Plan& plan, const void* send, const void* recv) {
  return {.schedule = &plan.schedule,
          .regions = {as_region(send), as_region(recv)},
          .kernel = plan.kernel,
          .element_shift = plan.element_shift,
          .stream_output = plan.stream_output};
}

}  // namespace

// It takes no lock, so it catches a call from within on_wait always, and one from another thread
// nearly always.
class Communicator::Turn {
 public:
  explicit Turn(Communicator& comm) : busy_(comm.busy_) {
    if (!comm.membership_->is_at_home()) throw_forked();
    if (busy_.load(std::memory_order_acquire)) throw_invalid("comm is in use by another call");
    if (comm.finalized_) throw_invalid("comm has been finalized");
    busy_.store(true, std::memory_order_relaxed);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { busy_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& busy_;
};

Communicator::Communicator(JoinRequest origin, std::unique_ptr<Membership> membership)
    : origin_(std::move(origin)),
      membership_(std::move(membership)),
      scales_(size()),
      shrinker_(*membership_, origin_) {
  const engine::Board& board = membership_->board();
  const Settings& settings = origin_.settings;
  std::unique_ptr<transport::Transport> transport;
  if (size() > 1) {
    transport = transport::shm::make_transport(membership_->transport_memory(), board.doorbells(),
                                               rank(), settings.protocol);
  }
  const algorithms::Topology topology{size(), board.count_cores(),
                                      transport ? transport->max_message_bytes() : kLoneChunkBytes,
                                      settings.algorithm};
  plans_.emplace(rank(), topology);
  engine_.emplace(board, std::move(transport), topology.is_crowded(), origin_.on_wait);
  log_line(settings, LogLevel::kInfo, rank(),
           fmt::format("joined {} ranks on {} cores; algorithm {}, protocol {}", size(),
                       topology.cores, kAlgorithmNames[static_cast<size_t>(settings.algorithm)],
                       kProtocolNames[static_cast<size_t>(settings.protocol)]));
}

// A thread whose call was aborted may get here before the abort itself has returned.
Communicator::~Communicator() {
  while (aborts_under_way_.load() != 0 && membership_->is_at_home()) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

template <typename Work>
void Communicator::guard(const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    fail_with_current_exception();
  }
}

void Communicator::run(const CollectiveCall& call) {
  const Turn turn(*this);
  throw_if_failed();
  const Plan* plan = nullptr;
  CallSettings settings{origin_.settings.timeout, {}};
  try {
    plan = &plans_->find(call);
    check_buffers(call, plan->sizes, rank());
    if (call.options != nullptr || call.op == RF_PREMUL_SUM) {
      settings = read_call_options(call.options, call.dtype, call.op, settings.timeout);
    }
  } catch (const std::exception&) {
    refuse_collective();
    throw;
  }
  engine::Task task = make_task(*plan, call.send, call.recv);
  task.regions[static_cast<size_t>(schedule::Region::kOwnScale)] = as_region(&settings.scale);
  task.regions[static_cast<size_t>(schedule::Region::kScales)] = as_region(scales_.data());
  guard([&] { engine_->run_collective(plan->signature, task, settings.timeout); });
}

// The call takes its number, so that this rank's next one cannot pair with the peers' current one.
void Communicator::refuse_collective() {
  engine::Task nothing;
  try {
    guard([&] { engine_->run_collective({}, nothing, origin_.settings.timeout); });
  } catch (const Error&) {
    return;  // The caller hears of its own mistake first, and of this failure at its next call.
  }
}

void Communicator::run(const TransferCall& call) {
  const Turn turn(*this);
  throw_if_failed();
  const Plan& plan = plans_->plan_transfer(call);
  Duration timeout = origin_.settings.timeout;
  if (call.options != nullptr) {
    timeout = read_call_options(call.options, call.dtype, 0, timeout).timeout;
  }
  engine::Task task = make_task(plan, call.buffer, call.buffer);
  const engine::Transfer transfer{call.sending, call.peer, call.count, call.dtype};
  guard([&] { engine_->run_transfer(transfer, task, timeout); });
}

void Communicator::finalize() {
  const Turn turn(*this);
  throw_if_failed();
  guard([&] { engine_->finalize(origin_.settings.timeout); });
  finalized_ = true;
}

Shrunk Communicator::shrink(const rf_shrink_options* options) {
  const Turn turn(*this);
  const engine::Board& board = membership_->board();
  if (board.own().is_gone()) throw_invalid("comm has been finalized");
  const ShrinkRequest request = read_shrink_options(options, size(), origin_.settings.timeout);
  if (!failed_) {
    board.find_the_dead();
    const std::optional<engine::Trouble> trouble = engine::find_trouble(board, -1);
    fail(trouble
             ? trouble->error
             : Error(RF_ERROR_ABORTED,
                     fmt::format("rank {} began to shrink the communicator", rank()), {rank()}));
  }
  return shrinker_.run(request);
}

bool Communicator::abort() noexcept {
  if (!membership_->is_at_home()) return false;
  ++aborts_under_way_;
  ++membership_->board().own().aborts;
  membership_->board().raise_trouble();
  --aborts_under_way_;
  return true;
}

const Error* Communicator::failure() const {
  if (!membership_->is_at_home()) throw_forked();
  if (membership_->board().own().aborts.load() != 0) return &remember(engine::abort_error(rank()));
  const std::scoped_lock lock(failure_mutex_);
  return failure_ ? &*failure_ : nullptr;
}

void Communicator::throw_if_failed() const {
  if (failed_) [[unlikely]] {
    throw *failure();
  }
}

void Communicator::fail_with_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    fail(error);
  } catch (const std::exception& error) {
    fail({RF_ERROR_SYSTEM, fmt::format("rank {} failed: {}", rank(), error.what()), {rank()}});
  }
  throw *failure();
}

void Communicator::fail(const Error& error) {
  const Error& first = remember(error);
  failed_ = true;
  membership_->board().own().failure.publish(first);
  membership_->board().raise_trouble();
  log_line(origin_.settings, LogLevel::kError, rank(), first.what());
}

const Error& Communicator::remember(const Error& error) const {
  const std::scoped_lock lock(failure_mutex_);
  if (!failure_) failure_ = error;
  return *failure_;
}

}  // namespace rf::comm
