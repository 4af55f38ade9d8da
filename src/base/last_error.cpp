#include "base/last_error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/settings.hpp"

namespace rf {
namespace {

// Fixed in size, so that reporting cannot fail and a thread needs no destructor.
struct LastError {
  rf_status status;
  int32_t rank_count;
  uint64_t call;
  std::array<int32_t, kMaxRanks> ranks;
  std::array<char, 2048> text;
};

thread_local LastError last;

}  // namespace

void set_last_error(rf_status status, const char* prefix, const char* message) noexcept {
  last.status = status;
  last.rank_count = 0;
  last.call = 0;
  *fmt::format_to_n(last.text.data(), last.text.size() - 1, "{}{}{}", prefix,
                    *prefix == '\0' ? "" : ": ", message)
       .out = '\0';
}

void set_last_error(const char* prefix, const Error& error) noexcept {
  set_last_error(error.status(), prefix, error.what());
  last.rank_count = static_cast<int32_t>(std::min(error.ranks().size(), last.ranks.size()));
  std::copy_n(error.ranks().begin(), last.rank_count, last.ranks.begin());
  last.call = error.call();
}

rf_error_info last_error() noexcept {
  return {last.status, last.rank_count, last.call, last.ranks.data(), last.text.data(), {}};
}

}  // namespace rf
