#include "comm/communicator.hpp"

#include <thread>

#include "async/driver.hpp"
#include "async/group.hpp"
#include "async/service.hpp"
#include "base/log.hpp"
#include "base/options.hpp"
#include "comm/device/calls.hpp"

namespace rf::comm {
namespace {

using Bypass = async::Queue::Bypass;

constexpr rf_call_options kNoOptions{};

// Even if the options are otherwise wrong.
bool asks_for_persistence(const rf_call_options* options) {
  const size_t end = offsetof(rf_call_options, persistent) + sizeof options->persistent;
  return options != nullptr && options->struct_size >= end && options->struct_size <= kPageBytes &&
         options->persistent != 0;
}

}  // namespace

Communicator::Communicator(Established established)
    : established_(std::move(established)),
      routes_(established_),
      shrinker_(established_),
      network_shrinker_(established_) {
  const engine::Board& board = established_.board();
  const JoinRequest& request = origin();
  const Settings& settings = request.settings;
  const algorithms::Topology& topology = routes_.topology();
  planner_.emplace(rank(), topology, routes_.machine_ranks(), settings);
  engine_.emplace(
      board, routes_.make_transport(), routes_.is_crowded(), request.on_wait,
      observe::make_observer(request.outputs, {established_.id(), rank(), request.original_ranks}),
      established_.mesh ? planner_->plan_fence() : nullptr);
  queue_ = std::make_shared<async::Queue>(
      async::Queue::Setup{*engine_, board, established_.membership->memory_owner(),
                          routes_.is_crowded(), request.on_wait, settings, request.original_ranks});
  if (established_.failure) queue_->fail(*established_.failure);
  const rf_rank_info own = routes_.describe(rank());
  log_line(
      settings, LogLevel::kInfo, rank(),
      fmt::format("joined {} ranks on {}; algorithm {}, protocol {}", size(),
                  established_.mesh ? fmt::format("{} hosts, from {}", own.host_count, own.address)
                                    : fmt::format("{} cores", topology.cores),
                  settings.algorithm, kProtocolNames[static_cast<size_t>(settings.protocol)]));
}

Communicator::~Communicator() {
  if (!established_.membership->is_at_home()) return;
  queue_->seal(
      {RF_ERROR_ABORTED, fmt::format("rank {} destroyed the communicator", rank()), {rank()}});
  queue_->await_callbacks();
  async::stop_watching(*queue_);
  // A thread whose call was aborted may get here before the abort itself has returned.
  while (aborts_under_way_.load() != 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

template <typename Checks>
auto Communicator::check_or_refuse(const CollectiveCall& call, const Checks& checks) {
  try {
    return checks();
  } catch (const std::exception&) {
    // A persistent call takes its numbers only when it is started.
    if (!asks_for_persistence(call.options)) refuse_collective();
    throw;
  }
}

template <typename Work>
void Communicator::guard(const Work& work) {
  try {
    work();
  } catch (const std::exception& cause) {
    throw Error(queue_->fail(cause));
  }
}

Communicator::CallOptions Communicator::read(const rf_call_options* given,
                                             rf_call_options& storage) const {
  if (given == nullptr) return {&kNoOptions, origin().settings.timeout};
  storage = read_options(given);
  device::check_memory(storage.memory, "options.memory");
  const bool is_on_device = storage.memory == RF_MEMORY_CUDA;
  if (storage.stream != nullptr && !is_on_device) {
    throw_invalid("options.stream is only for options.memory cuda");
  }
  return {&storage, parse_timeout(storage.timeout_seconds, origin().settings.timeout),
          async::Completion::read(storage), is_on_device};
}

bool Communicator::can_bypass_queue(const async::Completion& completion) const {
  return completion.blocks() && queue_->is_idle() && async::Group::open() == nullptr;
}

void Communicator::run(const CollectiveCall& call) {
  queue_->check_usable();
  rf_call_options storage;
  const CallOptions options = check_or_refuse(call, [&] { return read(call.options, storage); });
  if (options.is_on_device || !can_bypass_queue(options.completion)) {
    enqueue(call, options);
    return;
  }
  const Bypass bypass(*queue_);
  check_or_refuse(call, [&] { planner_->prepare(call, *options.given, task_); });
  guard([&] { engine_->run(task_, options.timeout); });
}

void Communicator::enqueue(const CollectiveCall& call, const CallOptions& options) {
  async::Operation operation{engine::Task(), options.timeout};
  check_or_refuse(call, [&] {
    std::unique_lock lock(planner_mutex_, std::defer_lock);
    if (!queue_->is_idle()) lock.lock();
    planner_->prepare(call, *options.given, *operation.task(), &operation.plan);
    if (lock) lock.unlock();
    if (options.is_on_device) {
      on_device::script_collective(device_links(), call, options.given->stream, operation);
    }
  });
  async::submit(queue_, {&operation, 1}, options.completion);
}

void Communicator::refuse_collective() {
  try {
    if (can_bypass_queue({})) {
      const Bypass bypass(*queue_);
      engine::Task nothing{.plan = &engine::kRefusedPlan};
      guard([&] { engine_->run(nothing, origin().settings.timeout); });
    } else {
      async::submit_refusal(queue_, origin().settings.timeout);
    }
  } catch (const Error&) {
    return;  // The caller hears of its own mistake first, and of this failure at its next call.
  }
}

void Communicator::run(const TransferCall& call) {
  queue_->check_usable();
  rf_call_options storage;
  const CallOptions options = read(call.options, storage);
  if (options.is_on_device || !can_bypass_queue(options.completion)) {
    enqueue(call, options);
    return;
  }
  const Bypass bypass(*queue_);
  const std::span transfers = planner_->prepare(call, *options.given, transfers_);
  check_receive_from_self(transfers);
  guard([&] { engine_->run(transfers, options.timeout); });
}

void Communicator::enqueue(const TransferCall& call, const CallOptions& options) {
  Transfers room;
  const std::span transfers = planner_->prepare(call, *options.given, room);
  std::array<async::Operation, 2> operations{
      {{room[0], options.timeout}, {room[1], options.timeout}}};
  const std::span used(operations.data(), transfers.size());
  if (options.is_on_device) {
    if (can_bypass_queue(options.completion)) check_receive_from_self(transfers);
    const bool may_wait_for_self =
        async::Group::open() != nullptr || (used.size() == 2 && room[1].peer == rank());
    for (async::Operation& operation : used) {
      on_device::script_transfer(device_links(), options.given->stream, may_wait_for_self,
                                 operation);
    }
  }
  async::submit(queue_, used, options.completion);
}

const std::shared_ptr<on_device::Links>& Communicator::device_links() {
  std::call_once(has_device_links_, [&] {
    device_links_ = std::make_shared<on_device::Links>(on_device::Links{
        established_.board(), established_.mesh != nullptr,
        Planner(rank(), routes_.topology(), routes_.machine_ranks(), origin().settings)});
  });
  return device_links_;
}

bool Communicator::probe(int peer, int tag) {
  queue_->check_usable();
  check_rank(peer, "peer", size());
  if (tag < 0) throw_invalid("tag is {}; valid values: 0 or more", tag);
  // First, since all that it sent before it went can then be found.
  const bool has_left = established_.board().record(peer).is_gone();
  bool found = false;
  guard([&] { found = queue_->probe(peer, tag); });
  if (has_left && !found) {
    throw Error(RF_ERROR_PEER_LOST,
                fmt::format("rank {} has gone without a further send with tag {}", peer, tag),
                {peer});
  }
  return found;
}

void Communicator::check_receive_from_self(std::span<const engine::Transfer> transfers) const {
  if (transfers.empty() || transfers.back().sending || transfers.back().peer != rank()) return;
  const bool sends_to_self = transfers[0].sending && transfers[0].peer == rank();
  if (!sends_to_self && !engine_->can_receive_from_self(transfers.back().tag)) {
    throw_invalid("rank {} would wait for a message from itself that it has not sent", rank());
  }
}

void Communicator::finalize() {
  queue_->check_usable();
  // Within a callback the queue is never idle.
  async::Visit({&queue_, 1}, nullptr).drive_until([&] {
    return async::is_in_callback() ? !queue_->has_backlog() : queue_->is_idle();
  });
  queue_->check_usable();
  const Bypass bypass(*queue_);
  guard([&] { engine_->finalize(origin().settings.timeout); });
  queue_->seal({RF_ERROR_INVALID_ARGUMENT, "comm has been finalized"});
  // The process may now end in any way.
  if (established_.mesh) established_.mesh->leave();
}

Established Communicator::shrink(const rf_shrink_options* options) {
  queue_->check_open();
  const engine::Board& board = established_.board();
  if (board.own().is_gone()) throw_invalid("comm has been finalized");
  const ShrinkRequest request = read_shrink_options(options, size(), origin().settings.timeout);
  if (!queue_->health().has_failed()) {
    board.find_the_dead();
    const std::optional<engine::Trouble> trouble = engine::find_trouble(board, -1);
    queue_->fail(trouble ? trouble->error
                         : Error(RF_ERROR_ABORTED,
                                 fmt::format("rank {} began to shrink the communicator", rank()),
                                 {rank()}));
  }
  const Bypass bypass(*queue_);
  return established_.mesh ? network_shrinker_.run(request) : shrinker_.run(request);
}

bool Communicator::abort() noexcept {
  if (!established_.membership->is_at_home()) return false;
  ++aborts_under_way_;
  ++established_.board().own().aborts;
  established_.board().raise_trouble();
  --aborts_under_way_;
  return true;
}

const Error* Communicator::failure() const {
  queue_->check_at_home();
  return queue_->health().failure();
}

}  // namespace rf::comm
