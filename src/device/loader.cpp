#include "device/loader.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <mutex>

#include "base/settings.hpp"
#include "os/fork.hpp"
#include "os/library.hpp"

namespace rf::device {
namespace {

// The process that started CUDA, which a forked child cannot go on using.
std::atomic<pid_t> starter;

struct Starting {
  std::mutex mutex;
  std::atomic<const Runtime*> runtime = nullptr;
};

[[noreturn]] void throw_no_cuda(std::string_view cause) {
  throw Error(RF_ERROR_UNSUPPORTED, fmt::format("CUDA is not available: {}", cause));
}

[[noreturn]] void raise_cuda_error(const char* action, const char* cause) {
  throw Error(RF_ERROR_SYSTEM, fmt::format("CUDA cannot {}: {}", action, cause));
}

const Runtime& start() {
  if (starter.load() != 0) {
    throw_no_cuda(fmt::format("process {} started it, and this is a fork of that", starter.load()));
  }
  std::string path(environment_value(kModuleVariable));
  if (path.empty()) path = os::path_beside(reinterpret_cast<void*>(&start), "librankfold_cuda.so");
  if (access(path.c_str(), F_OK) != 0) {
    throw_no_cuda(fmt::format("there is no {}; build rankfold with nvcc on PATH", path));
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) throw_no_cuda(dlerror());
  const auto* const module = static_cast<const Module*>(dlsym(library, kModuleSymbol));
  if (module == nullptr || module->revision != kModuleRevision) {
    throw_no_cuda(fmt::format("{} does not belong to this version of rankfold", path));
  }
  const char* cause = "";
  const Runtime* const made = module->start(raise_cuda_error, &cause);
  if (made == nullptr) throw_no_cuda(cause);
  starter = getpid();
  return *made;
}

}  // namespace

const Runtime& runtime() {
  auto& state = os::process_local<Starting>();
  if (const Runtime* known = state.runtime.load()) return *known;
  const std::scoped_lock lock(state.mutex);
  if (state.runtime.load() == nullptr) state.runtime = &start();
  return *state.runtime.load();
}

}  // namespace rf::device
