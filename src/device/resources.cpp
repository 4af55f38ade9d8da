#include "device/resources.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <mutex>

#include "base/error.hpp"

namespace rf::device {
namespace {

struct Stock {
  std::mutex mutex;
  std::multimap<std::pair<int, size_t>, std::byte*> spare;
};

struct Mappings {
  std::mutex mutex;
  std::map<std::pair<int, std::array<unsigned char, sizeof(SharedName)>>, void*> by_name;
};

}  // namespace

Block::Block(int device, size_t bytes) : device_(device), bytes_(bytes) {
  auto& stock = os::process_local<Stock>();
  std::unique_lock lock(stock.mutex);
  const auto found = stock.spare.extract({device, bytes});
  lock.unlock();
  data_ = found ? found.mapped()
                : static_cast<std::byte*>(device == kEveryDevice ? runtime().allocate_pinned(bytes)
                                                                 : runtime().allocate(bytes));
}

Block& Block::operator=(Block&& other) noexcept {
  std::swap(device_, other.device_);
  std::swap(bytes_, other.bytes_);
  std::swap(data_, other.data_);
  return *this;
}

Block::~Block() {
  if (data_ == nullptr || !home_.is_current()) return;
  try {
    auto& stock = os::process_local<Stock>();
    const std::scoped_lock lock(stock.mutex);
    stock.spare.emplace(std::pair(device_, bytes_), data_);
  } catch (const std::exception&) {
    // Without memory for its entry, the block is lost.
  }
}

std::byte* map_block(int device, const SharedName& name) {
  auto& mappings = os::process_local<Mappings>();
  const std::scoped_lock lock(mappings.mutex);
  void*& mapped = mappings.by_name[{device, std::to_array(name.bytes)}];
  if (mapped == nullptr) mapped = runtime().open_shared(name);
  return static_cast<std::byte*>(mapped);
}

int find_device(Stream stream, std::initializer_list<Buffer> buffers) {
  const Runtime& cuda = runtime();
  const Buffer* first = nullptr;
  int owner = kEveryDevice;
  for (const Buffer& buffer : buffers) {
    if (buffer.data == nullptr) continue;
    // A kernel that met either mistake would leave the whole context unusable.
    if (reinterpret_cast<uintptr_t>(buffer.data) % buffer.alignment != 0) {
      throw_invalid("{} is at {}, but on a device it must be aligned to {} bytes", buffer.name,
                    fmt::ptr(buffer.data), buffer.alignment);
    }
    const int own = cuda.owner_of(buffer.data);
    if (own == kNoDevice) {
      throw_invalid("options.memory is cuda, but {} at {} is ordinary host memory", buffer.name,
                    fmt::ptr(buffer.data));
    }
    if (own == kEveryDevice) continue;
    if (first != nullptr && own != owner) {
      throw_invalid("{} is on device {}, but {} is on device {}", first->name, owner, buffer.name,
                    own);
    }
    first = &buffer;
    owner = own;
  }
  return owner == kEveryDevice ? cuda.device_of(stream) : owner;
}

}  // namespace rf::device
