// A vector that never allocates, for lists with a small known limit.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace rf {

template <typename T, size_t Capacity>
class InlineVector {
 public:
  using value_type = T;

  // There must be room.
  void push_back(const T& item) { items_[size_++] = item; }
  void pop_back() { --size_; }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  [[nodiscard]] T& back() { return items_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }

  [[nodiscard]] T* begin() { return items_.data(); }
  [[nodiscard]] T* end() { return items_.data() + size_; }
  [[nodiscard]] const T* begin() const { return items_.data(); }
  [[nodiscard]] const T* end() const { return items_.data() + size_; }

  bool operator==(const InlineVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  std::array<T, Capacity> items_{};
  size_t size_ = 0;
};

}  // namespace rf
