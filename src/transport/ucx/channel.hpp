// The buffers of one stream. Each side may be one window ahead of what the other has read, so a
// packet always finds room, and the streams that share a route never hold each other up.
#pragma once

#include <sys/uio.h>

#include <map>
#include <vector>

#include "base/sizes.hpp"
#include "transport/ucx/worker.hpp"

namespace rf::transport::ucx {

class Channel {
 public:
  static constexpr size_t kWindowBytes = 256 * kKiB;

  [[nodiscard]] bool has_room() const { return written_ - peer_consumed_ < kWindowBytes; }
  size_t write(std::span<const iovec> pieces);
  // Sends what was written, and the credit that is due. False if the route had no room for all.
  bool send(Route& route, const Token& peer_token);

  [[nodiscard]] uint64_t written() const { return written_; }
  [[nodiscard]] bool is_all_consumed() const { return peer_consumed_ == written_; }
  // The end of what was written: all that the peer may lack. None of it is sent afterwards.
  [[nodiscard]] std::vector<std::byte> take_tail();

  // These two say whether the peer has kept to the rules. Data may come twice, and out of order.
  [[nodiscard]] bool accept(uint64_t position, std::span<const std::byte> data);
  [[nodiscard]] bool accept_credit(uint64_t consumed);

  [[nodiscard]] bool has_data() const { return received_ > consumed_; }
  size_t read(std::span<std::byte> room);

 private:
  class Ring {
   public:
    void put(uint64_t position, std::span<const std::byte> data);
    void get(uint64_t position, std::span<std::byte> room);
    // At most that many bytes, up to the end of the memory.
    [[nodiscard]] std::span<std::byte> run(uint64_t position, size_t bytes);

   private:
    std::array<std::byte, kWindowBytes> bytes_;
  };

  // UCX may outlast the stream in reading it.
  std::shared_ptr<Ring> outgoing_ = std::make_shared_for_overwrite<Ring>();
  uint64_t written_ = 0;
  uint64_t sent_ = 0;
  uint64_t peer_consumed_ = 0;
  bool has_sent_any_ = false;

  std::unique_ptr<Ring> incoming_ = std::make_unique_for_overwrite<Ring>();
  uint64_t received_ = 0;
  uint64_t consumed_ = 0;
  uint64_t told_consumed_ = 0;
  std::map<uint64_t, uint64_t> early_;  // The starts and ends of what lies beyond a gap.
};

}  // namespace rf::transport::ucx
