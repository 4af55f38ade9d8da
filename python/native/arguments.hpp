// Reads plain arguments. Each refusal names the argument, and is an InvalidArgumentError.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "errors.hpp"

namespace rf::python {

// The description of an argument that may be any object, None included.
[[nodiscard]] constexpr auto any(const char* name) { return nb::arg(name).none(); }

[[nodiscard]] std::string describe(nb::handle value);

[[nodiscard]] bool is_list(nb::handle value);
[[nodiscard]] int64_t to_int64(nb::handle value, const char* name);
[[nodiscard]] int to_int(nb::handle value, const char* name);
[[nodiscard]] bool to_bool(nb::handle value);
[[nodiscard]] double to_double(nb::handle value, const char* name);
[[nodiscard]] std::vector<nb::object> to_items(nb::handle value, const char* name);
[[nodiscard]] std::vector<int64_t> to_int64s(nb::handle value, const char* name);
[[nodiscard]] std::pair<int, int> to_pair(nb::handle value, const char* name);
// Null for None. It lasts as long as value.
[[nodiscard]] const char* to_text(nb::handle value, const char* name);
// The position of value among choices.
[[nodiscard]] int to_choice(nb::handle value, const char* name,
                            std::span<const std::string_view> choices);
// As options take it: 0 for None.
[[nodiscard]] double to_timeout(nb::handle value);

}  // namespace rf::python
