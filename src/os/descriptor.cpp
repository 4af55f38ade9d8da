#include "os/descriptor.hpp"

namespace rf::os {

void Descriptor::reset() {
  const int number = std::exchange(number_, -1);
  if (number < 0) return;
  if (!only_in_) {
    close(number);
  } else if (only_in_->is_current()) {
    const ForkPause pause;
    std::erase(pause.closed_in_child(), number);
    close(number);
  }
}

ForkShield::ForkShield() {
  // So that adopting cannot fail.
  pause_.closed_in_child().reserve(pause_.closed_in_child().size() + 1);
}

Descriptor ForkShield::adopt(int number) const {
  Descriptor descriptor(number);
  if (descriptor) {
    pause_.closed_in_child().push_back(number);
    descriptor.only_in_ = home_;
  }
  return descriptor;
}

}  // namespace rf::os
