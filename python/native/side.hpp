// What a call sends, or what it receives, as the dense memory that the library takes: one array, or
// one for each rank. Arrays that do not lie that way go through a copy: for those on a device, a
// rankfold._staging.Staging.
#pragma once

#include <vector>

#include "placement.hpp"

namespace rf::python {

class Side {
 public:
  enum class Layout : uint8_t { kAnywhere, kEndToEnd };

  Side() = default;
  explicit Side(Array array);
  // Not empty, and all of one type.
  Side(std::vector<Array> blocks, Layout layout);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] const Array& array(size_t index = 0) const { return parts_[index].array; }
  [[nodiscard]] bool has_copy() const { return copy_ != nullptr || is_staged(); }
  [[nodiscard]] bool is_staged() const { return staging_.is_valid(); }
  // Whether the two may share memory unbeknown to the library, which sees only a copy of one.
  [[nodiscard]] bool hides_overlap_with(const Side& other) const;

  // A type that rankfold does not know goes as bytes. The counts below are in this type.
  [[nodiscard]] rf_dtype dtype() const;
  [[nodiscard]] size_t to_count(size_t elements) const;
  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] size_t count() const { return count_; }
  // Of the blocks, once there are any. Null offsets are end to end.
  [[nodiscard]] const std::vector<size_t>& counts() const { return counts_; }
  [[nodiscard]] const size_t* offsets() const {
    return offsets_.empty() ? nullptr : offsets_.data();
  }
  // Makes blocks of one array.
  void divide(std::vector<size_t> counts) { counts_ = std::move(counts); }

  void add_to(Placement& placement) const {
    for (const Part& part : parts_) placement.add(part.array);
  }
  // For arrays on a device. Makes room for a copy if they need one there, or must go to the host.
  void stage(bool on_host);
  void fill_staging() const;
  // Once it returns, the arrays are complete on the device.
  void empty_staging();

  // For arrays on the host. These need no GIL.
  void copy_in() const;
  void copy_out() const;

 private:
  struct Part {
    Array array;
    std::byte* copy = nullptr;
  };

  std::vector<Part> parts_;
  std::unique_ptr<std::byte[]> copy_;
  nb::object staging_;
  std::byte* data_ = nullptr;
  size_t count_ = 0;
  std::vector<size_t> counts_;
  std::vector<size_t> offsets_;
};

}  // namespace rf::python
