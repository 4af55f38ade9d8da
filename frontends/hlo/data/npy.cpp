#include "data/npy.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "data/failure.hpp"
#include "data/limits.hpp"

namespace rf::hlo {
namespace {

constexpr size_t kNpyAlignment = 64;

bool is_numpy_type(Element element) { return !is_narrow(element) || element == Element::kF16; }

// The header is a Python dictionary.
class HeaderReader {
 public:
  HeaderReader(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  bool eat(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void require(bool holds, std::string_view what) const {
    if (!holds) refuse("{}: the .npy header is damaged: expected {}", name_, what);
  }

  std::string_view string() {
    const char quote = eat("'") ? '\'' : eat("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    require(quote != '\0' && end != std::string_view::npos, "a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (eat("True")) return true;
    require(eat("False"), "True or False");
    return false;
  }

  Dims shape() {
    Dims sizes;
    require(eat("("), "a shape");
    while (!eat(")")) {
      int64_t size = -1;
      const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size).ptr;
      require(size >= 0, "a size");
      if (sizes.size() == kMostDims) refuse("{} has more than {} dimensions", name_, kMostDims);
      sizes.push_back(size);
      rest_.remove_prefix(end - rest_.data());
      eat("L");  // Python 2 wrote that.
      eat(",");
    }
    return sizes;
  }

 private:
  std::string_view rest_;
  const std::string& name_;
};

}  // namespace

NpyArray::NpyArray(std::string_view file, const std::string& name) {
  if (file.starts_with("PK"))
    refuse("{} is an .npz archive; give each array as an .npy file", name);
  if (!file.starts_with(kNpyMagic) || file.size() < 12) refuse("{} is no .npy file", name);
  const int version = static_cast<uint8_t>(file[6]);
  if (version < 1 || version > 3) refuse("{} has .npy version {}, and not 1 to 3", name, version);
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, file.data() + 8, length_bytes);
  file.remove_prefix(8 + length_bytes);
  if (length > file.size()) refuse("{} ends within its header", name);
  data_ = file.substr(length);

  HeaderReader header(file.substr(0, length), name);
  header.require(header.eat("{"), "'{'");
  bool has_shape = false;
  while (!header.eat("}")) {
    const std::string_view key = header.string();
    header.require(header.eat(":"), "':'");
    if (key == "descr") {
      if (header.eat("[")) refuse("{} holds records, and not numbers", name);
      read_description(header.string(), name);
    } else if (key == "fortran_order") {
      is_in_fortran_order_ = header.boolean();
    } else {
      header.require(key == "shape", "descr, fortran_order or shape");
      shape_ = header.shape();
      has_shape = true;
    }
    header.eat(",");
  }
  header.require(has_shape && kind_ != 0, "both descr and shape");
  if (Type{Element::kU8, shape_ + Dims{width_}}.is_too_large()) {
    refuse("{} has the shape {}, but the limit is {} GiB", name, describe(shape_),
           kMostTensorBytes >> 30);
  }
  if (const int64_t bytes = product(shape_) * width_; std::cmp_less(data_.size(), bytes)) {
    refuse("{} is cut short: the shape {} needs {} bytes, but {} follow its header", name,
           describe(shape_), bytes, data_.size());
  }
}

void NpyArray::read_description(std::string_view text, const std::string& name) {
  is_big_endian_ = text.starts_with('>');
  if (text.find_first_of("<>|=") == 0) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  if (text.find_first_of("biufcV") != 0 || std::from_chars(&text[0] + 1, end, width_).ptr != end ||
      width_ <= 0 || width_ > 32) {
    refuse("{} holds objects, text or dates, and not numbers", name);
  }
  kind_ = text[0];
}

std::string NpyArray::type_name(Element expected) const {
  if (kind_ == 'f' && width_ == 1) return std::string(info(Element::kF8E5M2).numpy_name);
  if (kind_ == 'V' && !is_numpy_type(expected) && width_ == bytes_of(expected)) {
    return std::string(info(expected).numpy_name);
  }
  if (kind_ == 'b' && width_ == 1) return "bool";
  const char* family = kind_ == 'i'   ? "int"
                       : kind_ == 'u' ? "uint"
                       : kind_ == 'f' ? "float"
                       : kind_ == 'c' ? "complex"
                                      : "void";
  return fmt::format("{}{}", family, width_ * 8);
}

Tensor NpyArray::to_tensor(Element element) const {
  const Dims stored = is_in_fortran_order_ ? Dims(shape_.rbegin(), shape_.rend()) : shape_;
  auto* const bytes = reinterpret_cast<std::byte*>(const_cast<char*>(data_.data()));
  Tensor tensor{{element, stored}, dense_strides(stored), bytes, nullptr};
  const int64_t word = bytes_of(part_of(element));
  if (is_big_endian_ || reinterpret_cast<uintptr_t>(bytes) % word != 0) tensor = tensor.copied();
  for (int64_t at = 0, end = is_big_endian_ ? tensor.type.bytes() : 0; at < end; at += word) {
    std::reverse(tensor.data + at, tensor.data + at + word);
  }
  if (!is_in_fortran_order_) return tensor;
  return tensor.view(shape_, {tensor.strides.rbegin(), tensor.strides.rend()});
}

std::string npy_header(const Type& type) {
  const Element element = type.element;
  const char kind = is_numpy_type(element) ? "biufc"[static_cast<int>(kind_of(element))] : 'V';
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 bytes_of(element) == 1 ? '|' : '<', kind, bytes_of(element),
                                 fmt::join(type.shape, ", "), type.rank() == 1 ? "," : "");
  const size_t prefix = kNpyMagic.size() + 4;
  text.append(kNpyAlignment - 1 - (prefix + text.size()) % kNpyAlignment, ' ').push_back('\n');
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
  return std::string(kNpyMagic) + version_and_length + text;
}

}  // namespace rf::hlo
