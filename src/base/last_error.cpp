#include "base/last_error.hpp"

#include <fmt/core.h>

#include <array>

namespace rf {
namespace {

// Fixed in size, so that reporting cannot fail and a thread needs no destructor.
thread_local std::array<char, 2048> text;

}  // namespace

void set_last_error(const char* prefix, const char* message) noexcept {
  *fmt::format_to_n(text.data(), text.size() - 1, "{}{}{}", prefix, *prefix == '\0' ? "" : ": ",
                    message)
       .out = '\0';
}

const char* last_error() noexcept { return text.data(); }

}  // namespace rf
