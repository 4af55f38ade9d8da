#include "engine/executor.hpp"

#include <cstring>

#include "kernels/float_mode.hpp"

namespace rf::engine {

using kernels::CopyPath;
using schedule::Chunk;
using schedule::Region;
using schedule::Step;
using transport::kNoPeer;
using transport::Message;

Executor::Executor(transport::Transport* transport, int ranks)
    : transport_(transport), copy_(kernels::find_copy_kernel()), inputs_(ranks), outputs_(ranks) {}

Progress Executor::advance() {
  const schedule::Schedule& schedule = *task_->schedule;
  found_stamp_ = task_->stamp;
  for (; step_ < schedule.steps.size(); ++step_, ++steps_done_) {
    const Step& step = schedule.steps[step_];
    const std::optional<Chunk> chunk = schedule.chunk(step, round_);
    if (!chunk) continue;
    const bool done =
        step.action == schedule::Action::kFold ? try_fold(step, *chunk) : try_copy(step, *chunk);
    if (!done) return found_stamp_ == task_->stamp ? Progress::kBlocked : Progress::kWrongStamp;
  }
  step_ = 0;
  return ++round_ >= schedule.rounds ? Progress::kFinished : Progress::kRoundEnded;
}

const std::byte* Executor::try_peek(const Message& message, int peer) {
  const transport::Arrival arrival = transport_->try_peek(message, peer);
  awaited_peer_ = peer;
  found_stamp_ = arrival.stamp;
  return arrival.data;
}

bool Executor::try_send(const Step& step, Chunk chunk) {
  const Message message{task_->lane, chunk.bytes, task_->stamp};
  const std::span<const int> to = task_->schedule->ranks(step.to);
  const std::byte* source = locate(step.source, chunk);
  if (chunk.bytes < kernels::kShortestBlockCopy) {
    awaited_peer_ = transport_->try_send(message, to, source);
    return awaited_peer_ == kNoPeer;
  }
  std::byte* buffer = nullptr;
  const transport::Reservation reservation = transport_->try_reserve(message, to, true, &buffer);
  awaited_peer_ = reservation.awaited_peer;
  if (awaited_peer_ != kNoPeer) return false;
  const CopyPath ordinary = task_->stream_output ? CopyPath::kFromMemory : CopyPath::kInCache;
  if (reservation.is_foreign && chunk.bytes >= StoreChooser::kShortestBytes) {
    const bool stream = stores_.should_stream();
    const auto start = Clock::now();
    copy_(buffer, source, chunk.bytes, stream ? CopyPath::kToMemory : ordinary);
    stores_.record(stream, chunk.bytes, Clock::now() - start);
  } else {
    copy_(buffer, source, chunk.bytes, ordinary);
  }
  transport_->commit(message, to);
  return true;
}

bool Executor::try_copy(const Step& step, Chunk chunk) {
  if (step.to.count != 0) return try_send(step, chunk);
  const Message message{task_->lane, chunk.bytes, task_->stamp};
  const std::span<const int> from = task_->schedule->ranks(step.from);
  const std::byte* source = from.empty() ? locate(step.source, chunk) : try_peek(message, from[0]);
  if (source == nullptr) return false;
  std::byte* sink = locate(step.sink, chunk);
  if (sink != source && chunk.bytes >= kernels::kShortestBlockCopy) {
    copy_(sink, source, chunk.bytes,
          task_->stream_output ? CopyPath::kToMemory : CopyPath::kInCache);
  } else if (sink != source && chunk.bytes != 0) {
    std::memcpy(sink, source, chunk.bytes);
  }
  if (!from.empty()) transport_->release(message, from);
  return true;
}

bool Executor::try_fold(const Step& step, Chunk chunk) {
  const Message message{task_->lane, chunk.bytes, task_->stamp};
  const std::span<const int> from = task_->schedule->ranks(step.from);
  const std::span<const int> to = task_->schedule->ranks(step.to);
  for (; arrived_ < from.size(); ++arrived_) {
    const std::byte* data = try_peek(message, from[arrived_]);
    if (data == nullptr) return false;
    inputs_[arrived_ < step.source_index ? arrived_ : arrived_ + 1] = data;
  }
  inputs_[step.source_index] = locate(step.source, chunk);

  size_t output_count = 0;
  if (step.sink) outputs_[output_count++] = locate(step.sink, chunk);
  if (!to.empty()) {
    // Each peer's reply overwrites the message that it sent, which is now in this core's cache.
    const transport::Reservation reservation =
        transport_->try_reserve(message, to, false, &outputs_[output_count]);
    awaited_peer_ = reservation.awaited_peer;
    if (awaited_peer_ != kNoPeer) return false;
    output_count += reservation.buffer_count;
  }

  if (chunk.bytes != 0) {
    const kernels::DefaultFloatMode float_mode;
    const std::byte* scales = task_->regions[static_cast<size_t>(Region::kScales)];
    task_->kernel({.inputs = inputs_.data(),
                   .input_count = from.size() + 1,
                   .outputs = outputs_.data(),
                   .output_count = output_count,
                   .count = chunk.bytes >> task_->element_shift,
                   .scales = reinterpret_cast<const kernels::Scale*>(scales),
                   .stream_first_output = task_->stream_output && step.sink});
  }
  if (!to.empty()) transport_->commit(message, to);
  if (!from.empty()) transport_->release(message, from);
  arrived_ = 0;
  return true;
}

}  // namespace rf::engine
