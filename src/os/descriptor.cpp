#include "os/descriptor.hpp"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <vector>

#include "base/error.hpp"

namespace rf::os {
namespace {

std::mutex shield_mutex;
// Never destroyed, since a descriptor may be closed during exit.
std::vector<int>* shielded = nullptr;

void close_in_child() {
  if (shielded != nullptr) {
    for (const int number : *shielded) close(number);
    shielded->clear();
  }
  shield_mutex.unlock();
}

// Registered at load time: later, a fork could catch the registration half done.
const int kHandlerError =
    pthread_atfork([] { shield_mutex.lock(); }, [] { shield_mutex.unlock(); }, close_in_child);

}  // namespace

void Descriptor::reset() {
  const int number = std::exchange(number_, -1);
  if (number < 0) return;
  if (!only_in_) {
    close(number);
  } else if (only_in_->is_current()) {
    const std::scoped_lock lock(shield_mutex);
    std::erase(*shielded, number);
    close(number);
  }
}

ForkShield::ForkShield() {
  if (kHandlerError != 0) throw_system("register a fork handler", kHandlerError);
  std::unique_lock lock(shield_mutex);
  if (shielded == nullptr) shielded = new std::vector<int>();
  // So that adopting cannot fail.
  shielded->reserve(shielded->size() + 1);
  lock.release();
}

ForkShield::~ForkShield() { shield_mutex.unlock(); }

Descriptor ForkShield::adopt(int number) const {
  Descriptor descriptor(number);
  if (descriptor) {
    shielded->push_back(number);
    descriptor.only_in_ = home_;
  }
  return descriptor;
}

}  // namespace rf::os
