// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <string_view>

#include "data/tensor.hpp"

namespace rf::hlo {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

class NpyArray {
 public:
  // file must outlive this and its tensor. name is for messages.
  NpyArray(std::string_view file, const std::string& name);

  [[nodiscard]] const Dims& shape() const { return shape_; }
  // As NumPy names it, such as "float32". NumPy saves the types that it lacks as raw bytes, and
  // those of the expected type's size count as that.
  [[nodiscard]] std::string type_name(Element expected) const;
  // element must be what type_name gives.
  [[nodiscard]] Tensor to_tensor(Element element) const;

 private:
  void read_description(std::string_view text, const std::string& name);

  char kind_ = 0;
  int64_t width_ = 0;
  bool is_big_endian_ = false;
  bool is_in_fortran_order_ = false;
  Dims shape_;
  std::string_view data_;
};

// What comes before the dense data.
[[nodiscard]] std::string npy_header(const Type& type);

}  // namespace rf::hlo
