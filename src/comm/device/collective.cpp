#include "comm/device/collective.hpp"

#include <algorithm>
#include <bit>

#include "comm/device/calls.hpp"

namespace rf::comm::on_device {
namespace {

size_t element_bytes_of(const CollectiveCall& call, const engine::Plan& plan) {
  if (call.collective == Collective::kBarrier) return 1;
  return is_reduction(call.collective) ? plan.reduction.element_size : find_dtype(call.dtype)->size;
}

}  // namespace

void script_collective(const std::shared_ptr<Links>& links, const CollectiveCall& call,
                       device::Stream stream, async::Operation& operation) {
  if (call.details != nullptr) {
    throw Error(RF_ERROR_UNSUPPORTED,
                fmt::format("{} takes only host memory", collective_name(call.collective)));
  }
  const engine::Task& task = *operation.task();
  const engine::Plan& plan = *task.plan;
  // Only the fold's kernel reads elements.
  const bool folds = is_reduction(call.collective) && call.op != RF_USER;
  const size_t alignment = folds ? plan.reduction.element_size : 1;
  const Place place({{"send", plan.send_bytes != 0 ? call.send : nullptr, alignment},
                     {"recv", plan.recv_bytes != 0 ? call.recv : nullptr, alignment}},
                    stream);
  operation.script = std::make_shared<CollectiveScript>(links, place, call, task);
}

CollectiveScript::CollectiveScript(std::shared_ptr<Links> links, Place place,
                                   const CollectiveCall& call, const engine::Task& task)
    : DeviceScript(std::move(links), place),
      call_(call),
      task_(task),
      signature_(task.plan->signature.on_device()),
      element_bytes_(element_bytes_of(call, *task.plan)),
      block_bytes_(call.count * element_bytes_),
      send_blocks_(task.plan->send_bytes / std::max<size_t>(block_bytes_, 1)),
      recv_blocks_(task.plan->recv_bytes / std::max<size_t>(block_bytes_, 1)) {
  call_.options = nullptr;
}

Routine CollectiveScript::perform() {
  co_await arrival();
  if (block_bytes_ == 0) {
    co_await barrier();
    co_return;
  }
  if (links().spans_hosts || size() > device::kMostFoldInputs || call_.op == RF_USER) {
    co_await run_through_host();
    co_return;
  }
  // In these two, each byte is read and written by one rank alone.
  const bool is_sliced =
      call_.collective == Collective::kAllReduce || call_.collective == Collective::kReduce;
  Loan loan;
  const Card own{site(),
                 task_.input,
                 task_.output,
                 loan.ticket(),
                 std::bit_cast<uint64_t>(task_.scale),
                 task_.overwrites_input && !is_sliced ? 1U : 0U};
  co_await share(own, cards_);
  const auto is_near = [&own](const Card& card) {
    return card.site == own.site && card.needs_staging == 0;
  };
  if (std::ranges::all_of(cards_, is_near)) {
    co_await run_direct(loan);
    co_return;
  }
  loan.settle();
  if (!std::ranges::equal(cards_, links().stages.sites, {}, &Card::site)) co_await connect_stages();
  Routine route = links().stages.of_rank.empty() ? run_through_host() : run_staged();
  co_await route;
}

// An all_reduce reads and writes each buffer once, which is the least possible.
Routine CollectiveScript::run_direct(Loan& loan) {
  Sources sources{{}, block_bytes_};
  std::vector<uint64_t> tickets;
  std::vector<std::byte*> outputs;
  const Piece slice = slice_of(rank(), block_bytes_);
  for (int peer = 0; peer < size(); ++peer) {
    sources.of_rank.push_back(cards_[peer].send);
    tickets.push_back(cards_[peer].ticket);
    if (call_.collective == Collective::kAllReduce ||
        (call_.collective == Collective::kReduce && peer == call_.root)) {
      outputs.push_back(cards_[peer].recv + slice.offset);
    }
  }
  borrow_from(0, tickets, [&] {
    outputs.empty() ? receive(sources, {0, block_bytes_})
                    : fold_into(outputs, sources, size(), slice);
  });
  co_await completion();
  co_await barrier("cuda_direct");
  loan.settle();
}

DeviceScript::Pause CollectiveScript::host_step(const CollectiveCall& call, const char* route) {
  engine::Plan& plan = links().step_plan;
  plan = links().planner.plan_even(call, call.op == RF_USER ? element_bytes_ : 0);
  plan.signature = signature_;
  if (route != nullptr) plan.algorithm = route;
  return step(engine::Task{.plan = &plan,
                           .input = static_cast<const std::byte*>(call.send),
                           .output = static_cast<std::byte*>(call.recv),
                           .scale = task_.scale,
                           .user = task_.user});
}

void CollectiveScript::receive(const Sources& sources, Piece piece) const {
  if (recv_blocks_ == 0) return;
  const CollectiveInfo& info = info_of(call_.collective);
  const size_t offset = info.has(CollectiveInfo::kSendsBlocks) ? rank() * sources.block_stride : 0;
  std::byte* const output = task_.output + piece.offset;
  if (info.has(CollectiveInfo::kReduces)) {
    int ranks = size();
    if (call_.collective == Collective::kScan) ranks = rank() + 1;
    if (call_.collective == Collective::kExclusiveScan) ranks = rank();
    fold_into({&output, 1}, sources, ranks, {offset, piece.bytes});
  } else if (info.has(CollectiveInfo::kReceivesBlocks)) {
    // Each rank starts with another peer, so that all links are busy.
    for (int turn = 0; turn < size(); ++turn) {
      const int peer = (rank() + turn) % size();
      copy(output + (peer * block_bytes_), sources.of_rank[peer] + offset, piece.bytes);
    }
  } else {
    copy(output, sources.of_rank[call_.root] + offset, piece.bytes);
  }
}

void CollectiveScript::fold_into(std::span<std::byte* const> outputs, const Sources& sources,
                                 int ranks, Piece part) const {
  device::FoldArguments arguments{};
  for (int peer = 0; peer < ranks; ++peer) {
    arguments.inputs[peer] = sources.of_rank[peer] + part.offset;
    arguments.scales[peer] = cards_[peer].scale;
  }
  arguments.input_count = ranks;
  arguments.dtype = call_.dtype;
  arguments.op = call_.op;
  arguments.count = static_cast<int64_t>(part.bytes / element_bytes_);
  std::ranges::copy(outputs, arguments.outputs);
  arguments.output_count = static_cast<int>(outputs.size());
  fold(arguments);
}

CollectiveScript::Piece CollectiveScript::slice_of(int owner, size_t bytes) const {
  const size_t each = round_up(divide_up(bytes, size()), kApartBytes);
  const size_t offset = std::min(owner * each, bytes);
  return {offset, std::min(each, bytes - offset)};
}

size_t CollectiveScript::piece_bytes(size_t room) const {
  const CollectiveInfo& info = info_of(call_.collective);
  const bool has_blocks =
      info.has(CollectiveInfo::kSendsBlocks) || info.has(CollectiveInfo::kReceivesBlocks);
  const size_t elements = std::bit_floor(room / (has_blocks ? size() : 1) / element_bytes_);
  return std::clamp<size_t>(elements, 1, call_.count) * element_bytes_;
}

void CollectiveScript::pack(std::byte* room, Piece piece) const {
  for (size_t block = 0; block < send_blocks_; ++block) {
    copy(room + (block * piece.bytes), task_.input + (block * block_bytes_) + piece.offset,
         piece.bytes);
  }
}

void CollectiveScript::unpack(const std::byte* room, Piece piece) const {
  for (size_t block = 0; block < recv_blocks_; ++block) {
    copy(task_.output + (block * block_bytes_) + piece.offset, room + (block * piece.bytes),
         piece.bytes);
  }
}

}  // namespace rf::comm::on_device
