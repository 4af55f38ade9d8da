#include "bootstrap/launchers/launcher.hpp"

#include <charconv>

#include "base/error.hpp"

namespace rf::bootstrap {

bool is_set(const char* variable) { return !environment_value(variable).empty(); }

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<int> read_integer(const char* variable, int lowest, int highest) {
  const std::string_view text = environment_value(variable);
  if (text.empty()) return std::nullopt;
  const std::optional<int64_t> value = parse_integer(text);
  if (!value || *value < lowest || *value > highest) {
    throw_invalid("{} is \"{}\"; valid values: {} to {}", variable, text, lowest, highest);
  }
  return static_cast<int>(*value);
}

std::optional<Place> read_place(const char* rank_variable, const char* size_variable) {
  if (!is_set(rank_variable) || !is_set(size_variable)) return std::nullopt;
  const int size = *read_integer(size_variable, 1, kMaxRanks);
  return Place{*read_integer(rank_variable, 0, size - 1), size};
}

std::string join_values(std::initializer_list<const char*> variables) {
  std::string values;
  for (const char* variable : variables) values.append(environment_value(variable)) += '\n';
  return values;
}

}  // namespace rf::bootstrap
