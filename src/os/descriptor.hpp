// An owned file descriptor.
#pragma once

#include <unistd.h>

#include <optional>
#include <utility>

#include "os/fork.hpp"

namespace rf::os {

class Descriptor {
 public:
  Descriptor() = default;
  // A negative number, as from a failed system call, makes an empty one.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)), only_in_(other.only_in_) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(only_in_, other.only_in_);
    other.reset();
    return *this;
  }
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  void reset();

 private:
  friend class ForkShield;

  int number_ = -1;
  std::optional<HomeProcess> only_in_;
};

// Makes descriptors that forked children do not keep. A child that kept a socket would keep its
// name taken and hide its closing. Forks wait while a shield exists, so that none comes between
// opening and adopting; no shielded descriptor may be closed meanwhile.
class ForkShield {
 public:
  ForkShield();

  // At most once for each shield. Keeps errno.
  [[nodiscard]] Descriptor adopt(int number) const;

 private:
  HomeProcess home_;
  ForkPause pause_;
};

}  // namespace rf::os
