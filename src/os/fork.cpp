#include "os/fork.hpp"

#include <pthread.h>
#include <unistd.h>

#include <mutex>

#include "base/error.hpp"

namespace rf::os {

std::atomic<uint32_t> detail::fork_count;

namespace {

std::mutex fork_mutex;
// Never destroyed, since a descriptor may be closed during exit.
std::vector<int>* parents_descriptors = nullptr;

void start_child() {
  ++detail::fork_count;
  if (parents_descriptors != nullptr) {
    for (const int number : *parents_descriptors) close(number);
    parents_descriptors->clear();
  }
  fork_mutex.unlock();
}

// Registered at load time: later, a fork could catch the registration half done.
const int kHandlerError =
    pthread_atfork([] { fork_mutex.lock(); }, [] { fork_mutex.unlock(); }, start_child);

}  // namespace

HomeProcess::HomeProcess() : forks_(detail::fork_count.load()) {
  if (kHandlerError != 0) throw_system("register a fork handler", kHandlerError);
}

ForkPause::ForkPause() { fork_mutex.lock(); }

ForkPause::~ForkPause() { fork_mutex.unlock(); }

std::vector<int>& ForkPause::closed_in_child() const {
  if (parents_descriptors == nullptr) parents_descriptors = new std::vector<int>();
  return *parents_descriptors;
}

}  // namespace rf::os
