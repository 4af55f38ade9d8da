#include "comm/device/device_script.hpp"

#include <bit>

#include "engine/diagnosis.hpp"

namespace rf::comm::on_device {
namespace {

void refuse_capture(device::Stream stream) {
  if (device::runtime().is_capturing(stream)) {
    throw Error(RF_ERROR_UNSUPPORTED,
                "options.stream is being captured, but a graph cannot hold a call between ranks");
  }
}

}  // namespace

Place::Place(std::initializer_list<device::Buffer> buffers, device::Stream callers_stream)
    : device(device::find_device(callers_stream, buffers)), stream(callers_stream) {
  const device::Visit visit(device);
  refuse_capture(stream);
}

void DeviceScript::begin() {
  const device::Visit visit(place_.device);
  refuse_capture(place_.stream);
  SharedStream& shared = links_->streams[place_.device];
  if (!shared) shared = std::make_shared<device::OwnStream>(place_.device);
  stream_ = shared;
  if (!marker_) marker_.emplace(place_.device);
  marker_->set(place_.stream);
  routine_ = perform();
  paused_ = routine_.handle();
  awaits_marker_ = false;
}

async::Script::Next DeviceScript::resume(async::Work& work) {
  const device::Visit visit(place_.device);
  work_ = &work;
  do {
    if (awaits_marker_ && !marker_->is_reached()) return Next::kWait;
    awaits_marker_ = false;
    paused_.resume();
  } while (awaits_marker_);
  if (!routine_.handle().done()) return Next::kStep;
  routine_.await_resume();
  end();
  return Next::kEnd;
}

void DeviceScript::abandon() noexcept {
  if (stream_) stream_->drain();
  end();
}

void DeviceScript::end() noexcept {
  routine_ = {};
  blocks_.clear();
}

DeviceScript::Pause DeviceScript::arrival() {
  awaits_marker_ = true;
  return {{}, this};
}

DeviceScript::Pause DeviceScript::completion() {
  marker_->set(stream_->get());
  return arrival();
}

DeviceScript::Pause DeviceScript::step(const async::Work& work) {
  *work_ = work;
  return {{}, this};
}

void DeviceScript::copy(void* to, const void* from, size_t bytes) const {
  device::runtime().copy(stream_->get(), to, from, bytes);
}

void DeviceScript::fold(const device::FoldArguments& arguments) const {
  device::runtime().fold(stream_->get(), arguments);
}

void DeviceScript::borrow_from(int first_lender, std::span<const uint64_t> tickets,
                               const std::function<void()>& launch) const {
  const std::optional<size_t> gone = borrow(tickets, stream_, launch);
  if (!gone) return;
  const int lender = first_lender + static_cast<int>(*gone);
  if (auto trouble = engine::find_trouble(links_->board, lender)) throw std::move(trouble->error);
  throw Error(RF_ERROR_PEER_LOST, fmt::format("rank {} gave up its {}", lender, name()), {lender});
}

// Few sizes, so that the stock's blocks fit again.
std::byte* DeviceScript::take_block(int device, size_t bytes) {
  return blocks_.emplace_back(device, std::bit_ceil(std::max(bytes, kPageBytes))).data();
}

}  // namespace rf::comm::on_device
