// The command lines of `rankfold explain` and `rankfold bench` for the indexed ops. The variants'
// examples are written the same way.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/call.hpp"

namespace rf::tensor_tool {

enum class Command : uint8_t { kExplain, kBench };

using Words = std::span<const std::string_view>;

// It refers to the words that it was read from.
struct Flags {
  std::optional<ops::Op> op;
  // By long name, such as "--x". A switch has an empty value.
  std::map<std::string_view, std::string_view> values;

  [[nodiscard]] bool has(std::string_view flag) const { return values.contains(flag); }
  [[nodiscard]] std::string_view get(std::string_view flag, std::string_view fallback = {}) const {
    return has(flag) ? values.at(flag) : fallback;
  }
};

// Whether the words ask for an indexed op, and not for a collective.
[[nodiscard]] bool asks_for_indexed_op(Words words);

// Checks the names of the op and the flags, and that they go together, but not the values.
[[nodiscard]] Flags read_flags(Command command, Words words);

// The flags of a variant's example, and those of given that say how to run it.
[[nodiscard]] Flags read_example(std::string_view example, const Flags& given);

[[nodiscard]] std::string help_text(Command command);

// An empty text has no parts.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text,
                                                  std::string_view separators);

}  // namespace rf::tensor_tool
