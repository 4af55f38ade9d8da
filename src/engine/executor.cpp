#include "engine/executor.hpp"

#include <cstring>
#include <utility>

#include "kernels/float_mode.hpp"

namespace rf::engine {
namespace {

using schedule::Action;
using schedule::Part;
using schedule::Region;
using schedule::Schedule;
using transport::kNoPeer;
using transport::kShortestLoan;
using transport::Lane;
using transport::Loan;
using transport::Message;

constexpr size_t kCoreCacheBytes = kMiB;

Message make_message(const Task& task, const schedule::Step& step, size_t bytes) {
  return {Lane::kCollective, bytes, task.cursor.stamp ^ step.label, step.label == 0};
}

// A division of 32 bits is quicker, and a chunk is short enough for it.
size_t count_elements(const Plan& plan, schedule::Chunk chunk) {
  return static_cast<uint32_t>(chunk.bytes) / static_cast<uint32_t>(plan.reduction.element_size);
}

bool stays_unchanged(const Task& task, schedule::Place place) {
  if (place.region == Region::kOutput) return true;
  return place.region == Region::kInput &&
         (!task.overwrites_input || task.plan->schedule.overwrites_after_reads);
}

transport::Use judge_use(const Plan& plan) {
  if (plan.reduction.fold != nullptr) return transport::Use::kFold;
  const auto receives = [](const schedule::Step& step) { return step.from.count != 0; };
  return plan.stream_output && std::ranges::any_of(plan.schedule.steps, receives)
             ? transport::Use::kExchange
             : transport::Use::kCopy;
}

}  // namespace

Executor::Executor(transport::Transport* transport, Courier& courier, int ranks)
    : transport_(transport),
      courier_(courier),
      ranks_(ranks),
      scales_(ranks),
      messages_(ranks),
      replies_(ranks),
      inputs_(ranks + 1),
      outputs_(ranks) {}

Progress Executor::advance(Task& task) {
  const Schedule& schedule = task.plan->schedule;
  Cursor& cursor = task.cursor;
  if ((schedule.scratch_bytes | task.plan->workspace_bytes) != 0) make_room(*task.plan);
  for (; cursor.step < schedule.steps.size(); ++cursor.step, ++cursor.steps_done) {
    const Step& step = schedule.steps[cursor.step];
    const std::optional<Chunk> chunk = schedule.chunk(step, cursor.round);
    if (chunk && !try_step(task, step, *chunk, true)) {
      if (has_loans_) transport_->help_borrowers();
      return wrong_stamp_ ? Progress::kWrongStamp : Progress::kBlocked;
    }
  }
  if (cursor.round + 1 >= schedule.rounds) {
    return !has_loans_ || try_collect_loans(cursor) ? Progress::kFinished : Progress::kBlocked;
  }
  cursor.step = 0;
  ++cursor.round;
  return Progress::kRoundEnded;
}

bool Executor::try_lend(const Task& task, const Step& step, Chunk chunk) {
  const Schedule& schedule = task.plan->schedule;
  const Part& part = schedule.parts[step.parts.first];
  if (!stays_unchanged(task, part.source)) return false;
  const bool is_all_final = part.source.region == Region::kInput;
  const Loan loan{
      {locate(task, part.source, chunk), is_all_final ? part.bytes - chunk.offset : chunk.bytes},
      judge_use(*task.plan)};
  const Message message = make_message(task, step, chunk.bytes);
  if (!transport_->can_lend(message, schedule.ranks(step.to), loan)) return false;
  lend(message, schedule.ranks(step.to), loan);
  return true;
}

// A lent result is slow to overwrite in the next call, if its readers still have it in their
// caches. So it is lent only if they will not, and if that saves several copies.
std::optional<Loan> Executor::find_result_to_lend(const Task& task, const Step& step, Chunk chunk,
                                                  const Message& message) {
  const Plan& plan = *task.plan;
  if (message.bytes < kShortestLoan || step.to.count == 0 || step.parts.count != 1) return {};
  const schedule::Place sink = plan.schedule.parts[step.parts.first].sink;
  if (sink.region != Region::kOutput) return {};
  if (transport_->is_remote(plan.schedule.ranks(step.to))) {
    // The kernel would have to fetch from memory what has just bypassed the cache.
    if (plan.stream_output) return {};
  } else if (plan.recv_bytes < kCoreCacheBytes || step.to.count < 2) {
    return {};
  }
  const Loan loan{{locate(task, sink, chunk), message.bytes}, transport::Use::kFold};
  if (!transport_->can_lend(message, plan.schedule.ranks(step.to), loan)) return {};
  return loan;
}

void Executor::lend(const Message& message, std::span<const int> peers, const Loan& loan) {
  transport_->lend(message, peers, loan);
  has_loans_ = true;
}

bool Executor::try_collect_loans(Cursor& cursor) {
  transport_->help_borrowers();
  uint64_t unpaid = 0;
  for (int peer = 0; peer < ranks_; ++peer) {
    const uint64_t mark = transport_->mark_loans(Lane::kCollective, peer);
    const uint64_t owed = transport_->count_unpaid(Lane::kCollective, peer, mark);
    if (owed != 0) cursor.awaited_peer = peer;
    unpaid += owed;
  }
  // Reading counts as progress, or the lender would sleep and be woken for every message.
  if (std::exchange(unpaid_, unpaid) != unpaid) ++cursor.arrived;
  has_loans_ = unpaid != 0;
  return !has_loans_;
}

void Executor::send_ahead(Task& task) {
  const Schedule& schedule = task.plan->schedule;
  Cursor& cursor = task.cursor;
  for (; cursor.step < schedule.steps.size(); ++cursor.step, ++cursor.steps_done) {
    const Step& step = schedule.steps[cursor.step];
    const bool only_sends = step.action == Action::kCopy && step.to.count != 0 && step.lag == 0;
    if (!only_sends ||
        !try_step(task, step, {0, std::min(step.bytes, schedule.chunk_bytes)}, false))
      break;
  }
}

bool Executor::has_more_to_send(const Task& task) {
  const Schedule& schedule = task.plan->schedule;
  return task.cursor.round + 1 < schedule.rounds ||
         std::ranges::any_of(std::span(schedule.steps).subspan(task.cursor.step),
                             [](const Step& step) { return step.to.count != 0; });
}

bool Executor::try_step(Task& task, const Step& step, Chunk chunk, bool may_lend) {
  if (step.parts.count == 1) {
    if (step.action == Action::kCopy) return try_copy(task, step, chunk, may_lend);
    if (step.action == Action::kFold && step.to.count == 0 &&
        task.plan->schedule.scratch_bytes == 0) {
      return try_last_fold(task, step, chunk);
    }
  }
  return try_exchange(task, step, chunk);
}

bool Executor::try_last_fold(Task& task, const Step& step, Chunk chunk) {
  const Plan& plan = *task.plan;
  const Part& part = plan.schedule.parts[step.parts.first];
  const std::span<const int> from = plan.schedule.ranks(step.from);
  const Message message = make_message(task, step, chunk.bytes);
  const size_t own = part.source ? 1 : 0;
  for (size_t& arrived = task.cursor.arrived; arrived < from.size(); ++arrived) {
    const transport::Arrival arrival = transport_->try_peek(message, from[arrived]);
    if (!note_arrival(task, from[arrived], message, arrival)) return false;
    messages_[arrived < step.source_index ? arrived : arrived + own] = arrival.data;
  }
  if (chunk.bytes != 0) {
    if (part.source) messages_[step.source_index] = locate(task, part.source, chunk);
    std::byte* const sink = locate(task, part.sink, chunk);
    const kernels::DefaultFloatMode float_mode;
    plan.reduction.fold({.inputs = messages_.data(),
                         .input_count = from.size() + own,
                         .outputs = &sink,
                         .output_count = 1,
                         .count = count_elements(plan, chunk),
                         .scales = scales_.data(),
                         .stream_first_output = plan.stream_output,
                         .user = &task.user,
                         .workspace = reinterpret_cast<std::byte*>(scratch_.data())});
  }
  for (const int peer : from) courier_.check_lender(message, peer);
  if (!from.empty()) transport_->release(message, from);
  task.cursor.arrived = 0;
  return true;
}

bool Executor::try_copy(Task& task, const Step& step, Chunk chunk, bool may_lend) {
  const Plan& plan = *task.plan;
  const Part& part = plan.schedule.parts[step.parts.first];
  const Message message = make_message(task, step, chunk.bytes);
  if (step.to.count != 0) {
    if (chunk.bytes >= kShortestLoan && may_lend && try_lend(task, step, chunk)) return true;
    const std::byte* source = locate(task, part.source, chunk);
    task.cursor.awaited_peer =
        courier_.try_send(message, plan.schedule.ranks(step.to), source, plan.stream_output);
    return task.cursor.awaited_peer == kNoPeer;
  }
  std::byte* sink = locate(task, part.sink, chunk);
  const bool stream = plan.stream_output && part.sink.region == Region::kOutput;
  if (step.from.count == 0) {
    courier_.copy(sink, locate(task, part.source, chunk), chunk.bytes, stream);
    return true;
  }
  const int peer = plan.schedule.peers[step.from.first];
  const bool may_fill_early = part.sink.region == Region::kOutput && !task.overwrites_input;
  const std::span room(sink, may_fill_early ? part.bytes - chunk.offset : chunk.bytes);
  return note_arrival(task, peer, message, courier_.try_receive(message, peer, room, stream));
}

bool Executor::try_exchange(Task& task, const Step& step, Chunk chunk) {
  const Schedule& schedule = task.plan->schedule;
  const std::span<const Part> parts = schedule.parts_of(step);
  const std::span<const int> from = schedule.ranks(step.from);
  const std::span<const int> to = schedule.ranks(step.to);
  const size_t in_growth = step.action >= Action::kCombine ? schedule.growth : 1;
  const size_t out_growth = step.action == Action::kCombine ? schedule.growth : 1;
  size_t bytes = 0;
  for (const Part& part : parts) bytes += Schedule::bytes_in(part, chunk);

  const Message incoming = make_message(task, step, bytes * in_growth);
  for (size_t& arrived = task.cursor.arrived; arrived < from.size(); ++arrived) {
    const transport::Arrival arrival = transport_->try_peek(incoming, from[arrived]);
    if (!note_arrival(task, from[arrived], incoming, arrival)) return false;
    messages_[arrived] = arrival.data;
  }

  const Message outgoing = make_message(task, step, bytes * out_growth);
  const std::optional<Loan> result = find_result_to_lend(task, step, chunk, outgoing);
  size_t reply_count = 0;
  if (!to.empty() && !result) {
    // Each peer's reply overwrites the message that it sent, which is now in this core's cache.
    const transport::Reservation reservation =
        transport_->try_reserve(outgoing, to, from.empty(), replies_.data());
    task.cursor.awaited_peer = reservation.awaited_peer;
    if (reservation.awaited_peer != kNoPeer) return false;
    reply_count = reservation.buffer_count;
  }

  size_t done = 0;
  for (const Part& part : parts) {
    const Chunk piece{chunk.offset, Schedule::bytes_in(part, chunk)};
    if (piece.bytes == 0) continue;
    compute(task, step, part, piece, done * in_growth, {replies_.data(), reply_count},
            done * out_growth);
    done += piece.bytes;
  }
  for (const int peer : from) courier_.check_lender(incoming, peer);
  if (result) {
    lend(outgoing, to, *result);
  } else if (!to.empty()) {
    transport_->commit(outgoing, to);
  }
  if (!from.empty()) transport_->release(incoming, from);
  task.cursor.arrived = 0;
  return true;
}

bool Executor::note_arrival(Task& task, int peer, const Message& message,
                            transport::Arrival arrival) {
  task.cursor.awaited_peer = peer;
  if (arrival.stamp != message.stamp) [[unlikely]] {
    wrong_stamp_ = true;
    found_stamp_ = arrival.stamp;
  }
  return arrival.data != nullptr;
}

void Executor::compute(const Task& task, const Step& step, const Part& part, Chunk chunk,
                       size_t in_offset, std::span<std::byte* const> replies, size_t out_offset) {
  const Plan& plan = *task.plan;
  const std::byte** input = inputs_.data();
  for (size_t index = 0; index <= step.from.count; ++index) {
    if (index == step.source_index) {
      if (part.source) *input++ = locate(task, part.source, chunk);
      if (part.second) *input++ = locate(task, part.second, chunk);
    }
    if (index < step.from.count) *input++ = messages_[index] + in_offset;
  }
  std::byte** output = outputs_.data();
  if (part.sink) *output++ = locate(task, part.sink, chunk);
  for (std::byte* reply : replies) *output++ = reply + out_offset;
  const bool stream = plan.stream_output && part.sink.region == Region::kOutput;

  if (step.action == Action::kZero) {
    std::memset(outputs_[0], 0, chunk.bytes);
    return;
  }
  if (step.action == Action::kCopy) {
    for (std::byte* sink : std::span(outputs_.data(), output)) {
      courier_.copy(sink, inputs_[0], chunk.bytes, stream);
    }
    return;
  }
  const kernels::DefaultFloatMode float_mode;
  // Made in one piece, since copying what has just been written stalls the processor.
  const kernels::CombineArgs args{
      .fold = {.inputs = inputs_.data(),
               .input_count = static_cast<size_t>(input - inputs_.data()),
               .outputs = outputs_.data(),
               .output_count = static_cast<size_t>(output - outputs_.data()),
               .count = count_elements(plan, chunk),
               .scales = step.action == Action::kFold ? scales_.data() : &task.scale,
               .stream_first_output = stream,
               .user = &task.user,
               .workspace =
                   reinterpret_cast<std::byte*>(scratch_.data()) + plan.schedule.scratch_bytes},
      .own_input = part.source.region == Region::kInput ? step.source_index : kernels::kNoInput,
      .terms = step.action == Action::kComplete ? step.terms : 0};
  if (step.action == Action::kFold) {
    plan.reduction.fold(args.fold);
  } else {
    kernels::combine(plan.reduction, args);
  }
}

void Executor::make_room(const Plan& plan) {
  const size_t lines = divide_up(plan.schedule.scratch_bytes + plan.workspace_bytes, kLineBytes);
  if (scratch_.size() < lines) scratch_.resize(lines);
}

// No schedule writes to the input or to the task's own scale.
std::byte* Executor::locate(const Task& task, schedule::Place place, Chunk chunk) {
  const void* region = task.input;
  if (place.region == Region::kOutput) {
    region = task.output;
  } else if (place.region != Region::kInput) [[unlikely]] {
    if (place.region == Region::kOwnScale) region = &task.scale;
    if (place.region == Region::kScales) region = scales_.data();
    if (place.region == Region::kScratch) region = scratch_.data();
  }
  return static_cast<std::byte*>(const_cast<void*>(region)) +
         task.plan->schedule.locate(place, chunk);
}

}  // namespace rf::engine
