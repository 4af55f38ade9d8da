// Where the arrays of one call lie, which must be alike for all of them.
#pragma once

#include "array.hpp"

namespace rf::python {

class Placement {
 public:
  // Raises if the array lies elsewhere than the earlier ones, which must still be there.
  void add(const Array& array) {
    if (first_ == nullptr) first_ = &array;
    if (array.is_on_device() || is_on_device()) add_on_device(array);
  }

  [[nodiscard]] bool is_on_device() const { return first_ != nullptr && first_->is_on_device(); }

  template <typename Options>
  void apply_to(Options& options) const {
    options.memory = is_on_device() ? RF_MEMORY_CUDA : RF_MEMORY_HOST;
    options.stream = stream_;
  }

  // After work that writes result was added to the stream. Waits for it if the framework of some
  // array knows nothing of that stream.
  void hand_back(const Array& result) const;

 private:
  void add_on_device(const Array& array);

  const Array* first_ = nullptr;
  void* stream_ = nullptr;
  bool all_follow_stream_ = true;
};

}  // namespace rf::python
