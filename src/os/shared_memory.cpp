#include "os/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <map>
#include <mutex>

#include "base/error.hpp"

namespace rf::os {
namespace {

struct OpenMappings {
  std::mutex mutex;
  std::map<uint64_t, std::weak_ptr<Mapping>> by_id;
};

// Huge pages can back a mapping only if it starts on one.
void* map_aligned(const Descriptor& memory, size_t bytes) {
  const bool writable = (fcntl(memory.get(), F_GETFL) & O_ACCMODE) == O_RDWR;
  const int access = writable ? PROT_READ | PROT_WRITE : PROT_READ;
  if (bytes % kHugePageBytes != 0) return mmap(nullptr, bytes, access, MAP_SHARED, memory.get(), 0);
  const size_t span = bytes + kHugePageBytes;
  void* const room = mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return room;
  const size_t skipped = -reinterpret_cast<uintptr_t>(room) % kHugePageBytes;
  std::byte* const start = static_cast<std::byte*>(room) + skipped;
  if (mmap(start, bytes, access, MAP_SHARED | MAP_FIXED, memory.get(), 0) == MAP_FAILED) {
    munmap(room, span);
    return MAP_FAILED;
  }
  if (skipped != 0) munmap(room, skipped);
  munmap(start + bytes, kHugePageBytes - skipped);
  return start;
}

}  // namespace

Descriptor create_shared_memory(size_t bytes) {
  // Growing a file past this limit would raise SIGXFSZ, which kills the process.
  rlimit file_size{};
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < bytes) {
    throw_system(fmt::format("create {} bytes of shared memory (see ulimit -f)", bytes), EFBIG);
  }
  Descriptor memory = ForkShield().adopt(memfd_create("rankfold", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory || ftruncate(memory.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw_system("create shared memory", errno);
  }
  return memory;
}

std::shared_ptr<Mapping> Mapping::open(const Descriptor& memory, size_t bytes, uint64_t id) {
  auto& mappings = process_local<OpenMappings>();
  const std::scoped_lock lock(mappings.mutex);
  std::erase_if(mappings.by_id, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Mapping> mapping = mappings.by_id[id].lock();
  if (!mapping) {
    mapping = std::make_shared<Mapping>(memory, bytes);
    mappings.by_id[id] = mapping;
  }
  return mapping;
}

Mapping::Mapping(const Descriptor& memory, size_t bytes) : bytes_(bytes) {
  struct stat status{};
  if (fstat(memory.get(), &status) != 0) throw_system("inspect shared memory", errno);
  if (std::cmp_not_equal(status.st_size, bytes)) {
    throw Error(RF_ERROR_MISMATCH, fmt::format("the shared memory holds {} bytes where this build "
                                               "of rankfold expects {}",
                                               status.st_size, bytes));
  }
  void* address = map_aligned(memory, bytes);
  if (address == MAP_FAILED) throw_system("map shared memory", errno);
  data_ = static_cast<std::byte*>(address);
  // Both are only economies. A core dump would touch every page.
  madvise(address, bytes, MADV_DONTFORK);
  madvise(address, bytes, MADV_DONTDUMP);
}

Mapping::~Mapping() {
  if (home_.is_current()) munmap(data_, bytes_);
}

}  // namespace rf::os
