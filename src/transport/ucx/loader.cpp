#include "transport/ucx/loader.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <forward_list>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "os/event.hpp"
#include "os/fork.hpp"
#include "os/library.hpp"

namespace rf::transport::ucx {
namespace {

constexpr const char* kModuleName = "librankfold_ucx.so";

// UCX installs its signal handlers and patches munmap as it is loaded, and only variables can
// prevent that.
constexpr std::array<std::string_view, 3> kNoHooks = {"UCX_HANDLE_ERRORS=none", "UCX_DEBUG_SIGNO=0",
                                                      "UCX_MEM_EVENTS=no"};

struct Loading {
  std::mutex mutex;
  // Kept for good, since another thread may be in the middle of a getenv. For that same reason
  // setenv will not do.
  std::forward_list<std::vector<char*>> environments;
};

// Adds those of the variables that the user has not set, for its lifetime.
class WiderEnvironment {
 public:
  explicit WiderEnvironment(std::vector<char*>& entries) : original_(environ) {
    for (char** entry = original_; entry != nullptr && *entry != nullptr; ++entry) {
      entries.push_back(*entry);
    }
    for (const std::string_view entry : kNoHooks) {
      const std::string name(entry.substr(0, entry.find('=')));
      if (std::getenv(name.c_str()) == nullptr) entries.push_back(const_cast<char*>(entry.data()));
    }
    entries.push_back(nullptr);
    environ = wider_ = entries.data();
  }
  WiderEnvironment(const WiderEnvironment&) = delete;
  WiderEnvironment& operator=(const WiderEnvironment&) = delete;
  // Another thread's setenv may have freed the original.
  ~WiderEnvironment() {
    if (environ == wider_) environ = original_;
  }

 private:
  char** original_;
  char** wider_;
};

[[noreturn]] void throw_unavailable(std::string_view cause) {
  throw Error(RF_ERROR_UNSUPPORTED, fmt::format("UCX is not available: {}", cause));
}

void* open_library(const std::string& path) {
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
  auto& loading = os::process_local<Loading>();
  const std::scoped_lock lock(loading.mutex);
  if (void* const loaded = dlopen(path.c_str(), kFlags | RTLD_NOLOAD)) return loaded;
  if (access(path.c_str(), F_OK) != 0) {
    throw_unavailable(fmt::format(
        "there is no {}; build rankfold with UCX's headers installed (Debian's libucx-dev)", path));
  }
  require_spare_descriptors();
  const WiderEnvironment environment(loading.environments.emplace_front());
  void* const library = dlopen(path.c_str(), kFlags);
  if (library == nullptr) throw_unavailable(dlerror());
  return library;
}

}  // namespace

std::string module_beside(const void* code) { return os::path_beside(code, kModuleName); }

void require_spare_descriptors() { const std::array<os::WakeDescriptor, 16> spare; }

const Module& load_module(const std::string& path) {
  const auto* const module = static_cast<const Module*>(dlsym(open_library(path), kModuleSymbol));
  if (module == nullptr || module->revision != kModuleRevision) {
    throw_unavailable(fmt::format("{} does not belong to this version of rankfold", path));
  }
  return *module;
}

}  // namespace rf::transport::ucx
