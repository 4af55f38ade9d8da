#include "bootstrap/launchers/launcher.hpp"

namespace rf::bootstrap {

bool is_set(const char* variable) { return !environment_value(variable).empty(); }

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
