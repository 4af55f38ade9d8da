// Every failure is a rankfold::Error.
#pragma once

#include <fmt/format.h>

#include <rankfold/error.hpp>

namespace rf::hlo {

using Failure = rankfold::Error;
using rankfold::Status;

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, const Args&... args) {
  throw Failure(Status::kInvalidArgument, fmt::vformat(format, fmt::make_format_args(args...)));
}

inline void check(rf_status status) { rankfold::detail::check(status); }

}  // namespace rf::hlo
