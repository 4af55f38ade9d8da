// A value that is made on first use and never destroyed.
#pragma once

#include <atomic>

namespace rf {

// A function's own static would do, but a fork could catch its guard locked. Here threads that race
// each make a value, and one is kept.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& get(const Make& make) {
    const T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    const T* fresh = new T(make());
    if (value_.compare_exchange_strong(value, fresh, std::memory_order_acq_rel)) return *fresh;
    delete fresh;
    return *value;
  }

 private:
  std::atomic<const T*> value_ = nullptr;
};

}  // namespace rf
