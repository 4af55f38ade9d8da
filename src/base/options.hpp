// Reads the option structs of the C ABI, which callers may have compiled at another size.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace rf {

// The size at each struct's first release: all that may be read if struct_size is 0.
template <typename Options>
inline constexpr size_t kFirstSize = 0;
template <>
inline constexpr size_t kFirstSize<rf_unique_id_options> = 8;
template <>
inline constexpr size_t kFirstSize<rf_comm_options> = 48;
template <>
inline constexpr size_t kFirstSize<rf_store> = 32;
template <>
inline constexpr size_t kFirstSize<rf_sharded_table_options> = 16;
template <>
inline constexpr size_t kFirstSize<rf_mem_options> = 8;
template <>
inline constexpr size_t kFirstSize<rf_group_options> = 40;
template <>
inline constexpr size_t kFirstSize<rf_shrink_options> = 40;
template <>
inline constexpr size_t kFirstSize<rf_call_options> = 32;
template <>
inline constexpr size_t kFirstSize<rf_tensor_options> = 48;
template <>
inline constexpr size_t kFirstSize<rf_pool_window> = 152;
template <>
inline constexpr size_t kFirstSize<rf_tensor_data> = 48;

// Fields that the caller's struct lacks are zero.
template <typename Options>
[[nodiscard]] Options read_options(const Options* given, const char* name = "options") {
  static_assert(kFirstSize<Options> != 0 && kFirstSize<Options> <= sizeof(Options));
  Options options{};
  if (given == nullptr) return options;
  const size_t size = given->struct_size == 0 ? kFirstSize<Options> : given->struct_size;
  if (size < sizeof given->struct_size || size % alignof(Options) != 0 || size > kPageBytes) {
    throw_invalid("{}.struct_size is {}; it should be sizeof the struct, {}", name, size,
                  sizeof options);
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  // Without a size, fields that later versions add would be ignored in silence.
  const size_t known = given->struct_size == 0 ? 0 : std::min(size, sizeof options);
  if (std::any_of(bytes + known, bytes + size, [](unsigned char byte) { return byte != 0; })) {
    if (known == 0) throw_invalid("{0} sets fields, so {0}.struct_size must be set too", name);
    throw_invalid(
        "{} has struct_size {} and sets fields beyond the {} bytes that this version knows", name,
        size, sizeof options);
  }
  std::memcpy(&options, given, known);
  if constexpr (requires { options.reserved; }) {
    if (options.reserved != 0) throw_invalid("{}.reserved must be 0", name);
  }
  if constexpr (requires { options.reserved2; }) {
    if (options.reserved2 != 0) throw_invalid("{}.reserved2 must be 0", name);
  }
  return options;
}

}  // namespace rf
