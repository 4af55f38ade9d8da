// Views of memory for the indexed kernels. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <rankfold/elements.hpp>
#include <rankfold/error.hpp>
#include <span>
#include <string>
#include <type_traits>

namespace rankfold {

// A shape or strides: up to RF_MAX_DIMS numbers.
class Dims {
 public:
  Dims() noexcept = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}

  template <std::ranges::input_range Range>
    requires std::is_integral_v<std::ranges::range_value_t<Range>>
  Dims(const Range& values) {
    for (const auto value : values) {
      if (size_ == values_.size()) {
        throw Error(Status::kInvalidArgument, "a tensor has at most 8 dimensions");
      }
      values_[size_++] = static_cast<int64_t>(value);
    }
  }

  [[nodiscard]] size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const int64_t* begin() const noexcept { return values_.data(); }
  [[nodiscard]] const int64_t* end() const noexcept { return values_.data() + size_; }
  int64_t operator[](size_t dim) const noexcept { return values_[dim]; }
  bool operator==(const Dims&) const = default;

  // The number of elements of a tensor of this shape.
  [[nodiscard]] size_t count() const noexcept {
    size_t product = 1;
    for (const int64_t size : *this) product *= static_cast<size_t>(size);
    return product;
  }

 private:
  std::array<int64_t, RF_MAX_DIMS> values_{};
  size_t size_ = 0;
};

namespace detail {

// The index of position 0 in a range whose first element is the view's lowest. Throws unless the
// range holds the whole view. Bad shapes are left for the library to describe.
inline size_t place_view(const Dims& shape, const Dims& strides, size_t available) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size <= 0; })) return 0;
  size_t origin = 0;
  size_t needed = 1;
  bool fits = true;
  for (size_t dim = shape.size(); dim-- > 0 && fits;) {
    const bool backwards = !strides.empty() && strides[dim] < 0;
    const size_t stride = strides.empty() ? needed : static_cast<size_t>(strides[dim]);
    size_t reach = 0;
    fits = !__builtin_mul_overflow(backwards ? 0 - stride : stride, shape[dim] - 1, &reach) &&
           !__builtin_add_overflow(needed, reach, &needed);
    if (backwards) origin += reach;
  }
  if (fits && needed <= available) return origin;
  throw Error(Status::kInvalidArgument,
              "the view spans " + (fits ? std::to_string(needed) : "too many") +
                  " elements, but its range has " + std::to_string(available));
}

}  // namespace detail

// A view, which owns nothing. Strides are in elements; none means dense and row-major.
template <typename Void>
class BasicTensor {
  template <typename Range>
  static constexpr bool kAccepts =
      std::is_const_v<Void> ? Input<std::remove_cvref_t<Range>> : Output<Range>;

 public:
  // Unchecked. data is the element at position 0.
  BasicTensor(Void* data, Dtype dtype, const Dims& shape, const Dims& strides = {})
      : data_(data), dtype_(dtype), shape_(shape), strides_(strides) {
    if (!strides.empty() && strides.size() != shape.size()) {
      throw Error(Status::kInvalidArgument, "the shape has " + std::to_string(shape.size()) +
                                                " dimensions, but the strides have " +
                                                std::to_string(strides.size()));
    }
  }

  // The view starts, at its lowest address, where the range does, and must fit in it.
  template <typename Range>
    requires kAccepts<Range>
  BasicTensor(Range&& range, const Dims& shape, const Dims& strides = {})
      : BasicTensor(nullptr, kDtypeOf<ElementOf<Range>>, shape, strides) {
    // NOLINTNEXTLINE(cppcoreguidelines-prefer-member-initializer): this constructor delegates.
    data_ = std::ranges::data(range) + detail::place_view(shape, strides, std::ranges::size(range));
  }

  // The whole range, as one dimension.
  template <typename Range>
    requires kAccepts<Range>
  BasicTensor(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): a view is no range.
      : BasicTensor(std::ranges::data(range), kDtypeOf<ElementOf<Range>>,
                    {static_cast<int64_t>(std::ranges::size(range))}) {}

  // An output can be read too.
  template <std::same_as<void> Writable>
    requires std::is_const_v<Void>
  BasicTensor(const BasicTensor<Writable>& other)
      : BasicTensor(other.data(), other.dtype(), other.shape(), other.strides()) {}

  [[nodiscard]] Void* data() const noexcept { return data_; }
  [[nodiscard]] Dtype dtype() const noexcept { return dtype_; }
  [[nodiscard]] const Dims& shape() const noexcept { return shape_; }
  [[nodiscard]] const Dims& strides() const noexcept { return strides_; }

  // For calls through the C ABI. It points into this object.
  [[nodiscard]] rf_tensor to_c() const noexcept {
    return {const_cast<void*>(data_), static_cast<rf_dtype>(dtype_),
            static_cast<int32_t>(shape_.size()), shape_.begin(),
            strides_.empty() ? nullptr : strides_.begin()};
  }

 private:
  Void* data_;
  Dtype dtype_;
  Dims shape_;
  Dims strides_;
};

using Tensor = BasicTensor<void>;
using ConstTensor = BasicTensor<const void>;

}  // namespace rankfold
