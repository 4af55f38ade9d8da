#include "bench/parse.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <string>

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace rf::bench {
namespace {

struct Alias {
  std::string_view name;
  std::string_view meaning;
};

constexpr auto kNcclNames = std::to_array<Alias>({
    {"int8", "i8"},
    {"uint8", "u8"},
    {"int32", "i32"},
    {"uint32", "u32"},
    {"int64", "i64"},
    {"uint64", "u64"},
    {"half", "f16"},
    {"float", "f32"},
    {"double", "f64"},
    {"bfloat16", "bf16"},
    {"f8e4m3", "f8e4m3fn"},
    {"mulsum", "premul_sum"},
});

template <typename Table>
const auto& look_up(const Table& table, std::string_view kind, std::string_view word) {
  const auto* const alias = std::ranges::find(kNcclNames, word, &Alias::name);
  const std::string_view name = alias == kNcclNames.end() ? word : alias->meaning;
  std::string choices;
  for (const auto& entry : table) {
    if (entry.name == name) return entry;
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", entry.name);
  }
  throw_invalid("unknown {} '{}'; choose from {}", kind, word, choices);
}

// The power of two that a suffix stands for, or -1.
int shift_of(std::string suffix) {
  for (char& letter : suffix) letter = static_cast<char>(std::tolower(letter & 0xFF));
  if (suffix.empty() || suffix == "b") return 0;
  const size_t prefix = std::string_view("kmg").find(suffix[0]);
  const std::string unit = suffix.substr(1);
  if (prefix == std::string_view::npos || !(unit.empty() || unit == "b" || unit == "ib")) return -1;
  return 10 * static_cast<int>(prefix + 1);
}

}  // namespace

size_t parse_size(std::string_view word) {
  size_t number = 0;
  const auto [suffix, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  const int shift = shift_of(std::string(word.substr(suffix - word.data())));
  if (error == std::errc::invalid_argument || shift < 0) {
    throw_invalid("'{}' is not a size; write a whole number of bytes, such as 512, 64K or 1G",
                  word);
  }
  if (error != std::errc() || number > size_t{PTRDIFF_MAX} >> shift) {
    throw_invalid("the size '{}' is too large", word);
  }
  return number << shift;
}

Collective parse_collective(std::string_view word) {
  return look_up(kCollectives, "collective", word).collective;
}

rf_dtype parse_dtype(std::string_view word) { return look_up(kDtypes, "type", word).dtype; }

rf_op parse_op(std::string_view word) { return look_up(kOps, "op", word).op; }

}  // namespace rf::bench
