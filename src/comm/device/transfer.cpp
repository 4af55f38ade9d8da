// A send or a receive on device memory. Only its header has the caller's tag, and so meets the
// other side in order. The rest has negative tags of its own.
//
// A short message passes through pinned memory, and so never waits for its receive. A long one is
// read in place within a process, and between the processes of a host from two rooms in turn.
#include "comm/device/calls.hpp"
#include "comm/device/device_script.hpp"
#include "engine/mailbox.hpp"

namespace rf::comm::on_device {
namespace {

constexpr size_t kPieceBytes = 4 * kMiB;

enum class Way : uint32_t { kThroughHost, kInPlace, kStaged };

struct Header {
  uint64_t count;
  rf_dtype dtype;
  uint32_t number;
  // Unless it is 0, the receiver answers with a Way.
  uint64_t process;
  const std::byte* data;
  uint64_t ticket;
};

class TransferScript final : public DeviceScript {
 public:
  TransferScript(std::shared_ptr<Links> links, Place place, const engine::Transfer& transfer,
                 bool may_wait_for_self)
      : DeviceScript(std::move(links), place),
        call_(transfer),
        may_wait_for_self_(may_wait_for_self) {}

  [[nodiscard]] const char* name() const override { return call_.name(); }

 private:
  Routine perform() override { return call_.sending ? send() : receive(); }

  Routine send() {
    constexpr uint32_t kNumbers = 1U << 29;
    const bool is_near =
        call_.peer == rank() ? may_wait_for_self_ : !links().board.is_remote(call_.peer);
    Loan loan;
    header_ = {call_.count,
               call_.dtype,
               links().sends++ % kNumbers,
               is_near && call_.bytes > engine::kEagerBytes ? process_id() : 0,
               call_.data,
               loan.ticket()};
    co_await exchange_header();
    co_await arrival();
    Way way = Way::kThroughHost;
    if (header_.process != 0) co_await hear(&way, sizeof way);
    if (way == Way::kInPlace) {
      co_await tell();
      co_await hear();
      co_await tell();
    } else if (way == Way::kStaged) {
      co_await send_staged();
    } else {
      co_await send_through_host();
    }
    loan.settle();
  }

  Routine receive() {
    co_await exchange_header();
    engine::check_agreement(rank(), call_, header_.count, header_.dtype);
    co_await arrival();
    if (header_.process == 0) {
      co_await receive_through_host();
      co_return;
    }
    const Way way = header_.process == process_id() ? Way::kInPlace : Way::kStaged;
    co_await tell(&way, sizeof way);
    if (way == Way::kStaged) {
      co_await receive_staged();
      co_return;
    }
    co_await hear();
    borrow_from(call_.peer, {&header_.ticket, 1},
                [this] { copy(call_.data, header_.data, call_.bytes); });
    co_await completion();
    co_await tell();
    co_await hear();
  }

  // The last word says that the rooms were still the sender's when the last piece had been read.
  Routine send_staged() {
    std::byte* const rooms = take_block(own_device(), 2 * kPieceBytes);
    device::SharedName shared{};
    // No process can open the name that a failure leaves.
    (void)device::runtime().share(rooms, shared);
    co_await tell(&shared, sizeof shared);
    Way way = Way::kThroughHost;
    co_await hear(&way, sizeof way);
    if (way != Way::kStaged) {
      co_await send_through_host();
      co_return;
    }
    for (size_t piece = 0; piece < pieces(); ++piece) {
      copy(room_of(rooms, piece), data_of(piece), bytes_of(piece));
      co_await completion();
      if (piece != 0) co_await hear();
      co_await tell();
    }
    co_await hear();
    co_await tell();
  }

  Routine receive_staged() {
    device::SharedName shared{};
    co_await hear(&shared, sizeof shared);
    std::byte* const rooms = device::map_block(own_device(), shared);
    const Way way = rooms != nullptr ? Way::kStaged : Way::kThroughHost;
    co_await tell(&way, sizeof way);
    if (way != Way::kStaged) {
      co_await receive_through_host();
      co_return;
    }
    for (size_t piece = 0; piece < pieces(); ++piece) {
      co_await hear();
      copy(data_of(piece), room_of(rooms, piece), bytes_of(piece));
      co_await completion();
      co_await tell();
    }
    co_await hear();
  }

  Routine send_through_host() {
    std::byte* const rooms = take_pinned_rooms();
    for (size_t piece = 0; piece <= pieces(); ++piece) {
      if (piece < pieces()) copy(room_of(rooms, piece), data_of(piece), bytes_of(piece));
      if (piece != 0) co_await tell(room_of(rooms, piece - 1), bytes_of(piece - 1));
      if (piece < pieces()) co_await completion();
    }
  }

  Routine receive_through_host() {
    std::byte* const rooms = take_pinned_rooms();
    for (size_t piece = 0; piece <= pieces(); ++piece) {
      if (piece != 0) copy(data_of(piece - 1), room_of(rooms, piece - 1), bytes_of(piece - 1));
      if (piece < pieces()) co_await hear(room_of(rooms, piece), bytes_of(piece));
      if (piece != 0) co_await completion();
    }
  }

  [[nodiscard]] Pause exchange_header() {
    return message(call_.sending, call_.tag, kDeviceHeader, &header_, sizeof header_);
  }
  [[nodiscard]] Pause tell(const void* data = nullptr, size_t bytes = 0) {
    return message(true, tag_from(call_.sending), RF_BYTE, const_cast<void*>(data), bytes);
  }
  [[nodiscard]] Pause hear(void* data = nullptr, size_t bytes = 0) {
    return message(false, tag_from(!call_.sending), RF_BYTE, data, bytes);
  }
  // Each rank numbers its own sends, so answers need tags apart.
  [[nodiscard]] int tag_from(bool is_sender) const {
    return -static_cast<int>(2 * header_.number) - (is_sender ? 1 : 2);
  }
  [[nodiscard]] Pause message(bool sending, int tag, rf_dtype dtype, void* data, size_t bytes) {
    engine::Transfer transfer{sending, call_.peer, tag, dtype, bytes, static_cast<std::byte*>(data),
                              bytes};
    links().planner.choose_chunks(transfer);
    return step(transfer);
  }

  [[nodiscard]] std::byte* take_pinned_rooms() {
    return take_block(device::kEveryDevice, std::min(call_.bytes, 2 * kPieceBytes));
  }
  [[nodiscard]] size_t pieces() const { return divide_up(call_.bytes, kPieceBytes); }
  [[nodiscard]] size_t bytes_of(size_t piece) const {
    return std::min(kPieceBytes, call_.bytes - (piece * kPieceBytes));
  }
  [[nodiscard]] std::byte* data_of(size_t piece) const {
    return call_.data + (piece * kPieceBytes);
  }
  [[nodiscard]] static std::byte* room_of(std::byte* rooms, size_t piece) {
    return rooms + (piece % 2 * kPieceBytes);
  }

  engine::Transfer call_;
  bool may_wait_for_self_;
  Header header_{};
};

}  // namespace

void script_transfer(const std::shared_ptr<Links>& links, device::Stream stream,
                     bool may_wait_for_self, async::Operation& operation) {
  const engine::Transfer& transfer = *operation.transfer();
  const Place place({{transfer.name(), transfer.bytes != 0 ? transfer.data : nullptr, 1}}, stream);
  operation.script = std::make_shared<TransferScript>(links, place, transfer, may_wait_for_self);
}

}  // namespace rf::comm::on_device
