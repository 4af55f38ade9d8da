#include "os/peer_memory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <utility>

#include "base/cancellation.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"

namespace rf::os {
namespace {

struct Token {
  uint64_t value = static_cast<uint64_t>(Clock::now().time_since_epoch().count()) ^
                   (static_cast<uint64_t>(getpid()) << 40U);
};

bool read_process(int64_t pid, uint64_t address, size_t bytes, void* sink) {
  const iovec local{sink, bytes};
  const iovec remote{reinterpret_cast<void*>(address), bytes};
  return std::cmp_equal(process_vm_readv(static_cast<pid_t>(pid), &local, 1, &remote, 1, 0), bytes);
}

bool is_segment(const struct stat& status, const SegmentName& segment) {
  return S_ISREG(status.st_mode) && status.st_ino == segment.inode &&
         std::cmp_equal(status.st_size, segment.bytes);
}

std::shared_ptr<Mapping> open_segment(int64_t pid, const SegmentName& segment) try {
  const NoCancellation no_cancellation;
  const std::string path = fmt::format("/proc/{}/fd/{}", pid, segment.descriptor);
  // Under a wrong process id this could be any file, and some must not even be opened.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !is_segment(status, segment)) return nullptr;
  const Descriptor file = ForkShield().adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || fstat(file.get(), &status) != 0 || !is_segment(status, segment)) return nullptr;
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) return nullptr;
  return Mapping::open(file, segment.bytes, segment.inode);
} catch (const Error&) {
  return nullptr;  // Such as no address space left.
}

}  // namespace

ProcessCard own_process_card() {
  const Token& token = process_local<Token>();
  return {getpid(), reinterpret_cast<uintptr_t>(&token.value), token.value};
}

const std::byte* PeerMemory::map(const ProcessCard& card, const SegmentName& segment) {
  for (const auto& [name, mapping] : segments_) {
    if (name.inode == segment.inode && name.bytes == segment.bytes) return mapping->data();
  }
  std::shared_ptr<Mapping> mapping = open_segment(card.pid, segment);
  if (!mapping) return nullptr;
  segments_.push_back({segment, mapping});
  return mapping->data();
}

bool PeerMemory::read(const ProcessCard& card, uint64_t address, size_t bytes, std::byte* sink) {
  if (!is_identified_) {
    uint64_t token = 0;
    is_identified_ =
        read_process(card.pid, card.token_address, sizeof token, &token) && token == card.token;
  }
  return is_identified_ && read_process(card.pid, address, bytes, sink);
}

}  // namespace rf::os
