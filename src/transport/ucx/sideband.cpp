#include "transport/ucx/sideband.hpp"

#include <utility>

#include "transport/ucx/channel.hpp"

namespace rf::transport::ucx {

void Sideband::say(const Remark::Head& head, std::span<const std::byte> body) {
  const Preamble preamble{head, body.size()};
  for (const auto part :
       {std::span<const std::byte>(std::as_bytes(std::span(&preamble, 1))), body}) {
    unsent_.insert(unsent_.end(), part.begin(), part.end());
  }
  flush();
}

void Sideband::flush() {
  if (unsent_.empty()) return;
  const os::Transferred result = os::write_tcp(socket_, unsent_);
  unsent_.erase(unsent_.begin(), result.has_ended ? unsent_.end() : unsent_.begin() + result.bytes);
  if (unsent_.empty()) unsent_.shrink_to_fit();
}

std::optional<Remark> Sideband::listen() {
  if (!fill(std::as_writable_bytes(std::span(&preamble_, 1)), preamble_done_)) return std::nullopt;
  has_ended_ |= preamble_.body_bytes > Channel::kWindowBytes;
  if (has_ended_) return std::nullopt;
  body_.resize(preamble_.body_bytes);
  if (!fill(body_, body_done_)) return std::nullopt;
  preamble_done_ = body_done_ = 0;
  return Remark{preamble_.head, std::exchange(body_, {})};
}

bool Sideband::fill(std::span<std::byte> room, size_t& done) {
  if (done < room.size() && !has_ended_) {
    const os::Transferred result = os::read_tcp(socket_, room.subspan(done));
    done += result.bytes;
    has_ended_ = result.has_ended;
  }
  return done == room.size();
}

}  // namespace rf::transport::ucx
