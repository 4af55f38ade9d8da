// Lays values end to end for another host, and reads them back with every length checked. Hosts
// are little-endian, as all supported processors are.
#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "base/error.hpp"

namespace rf {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::vector<std::byte>;

// Without padding, which would leak memory, and not a bool, for which some bits are invalid.
template <typename T>
concept WireValue = std::has_unique_object_representations_v<T> && !std::is_same_v<T, bool>;

class WireWriter {
 public:
  template <WireValue T>
  WireWriter& put(const T& value) {
    return append(&value, sizeof value);
  }
  template <typename List>
    requires WireValue<typename List::value_type>
  WireWriter& put_list(const List& list) {
    put(static_cast<uint32_t>(list.size()));
    return append(list.data(), list.size() * sizeof(typename List::value_type));
  }
  WireWriter& put_error(const Error& error);

  [[nodiscard]] const Bytes& bytes() const { return bytes_; }

 private:
  WireWriter& append(const void* data, size_t size);

  Bytes bytes_;
};

// Throws RF_ERROR_INTERNAL for anything that no WireWriter would have written.
class WireReader {
 public:
  explicit WireReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <WireValue T>
  [[nodiscard]] T get() {
    T value;
    std::memcpy(static_cast<void*>(&value), take(sizeof value), sizeof value);
    return value;
  }
  template <typename List>
    requires WireValue<typename List::value_type>
  [[nodiscard]] List get_list() {
    const size_t count = get<uint32_t>();
    const size_t size = count * sizeof(typename List::value_type);
    const std::byte* data = take(size);
    List list(count, typename List::value_type());
    if (size != 0) std::memcpy(static_cast<void*>(list.data()), data, size);
    return list;
  }
  [[nodiscard]] Error get_error();

  void expect_end() const { check(rest_.empty()); }
  static void check(bool is_sound);

 private:
  const std::byte* take(size_t size);

  std::span<const std::byte> rest_;
};

}  // namespace rf
