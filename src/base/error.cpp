#include "base/error.hpp"

#include <array>
#include <system_error>

namespace rf {

void throw_system(std::string_view action, int error_number) {
  throw Error(RF_ERROR_SYSTEM,
              fmt::format("cannot {}: {}", action, std::generic_category().message(error_number)));
}

const char* status_name(rf_status status) {
  static constexpr std::array kNames = {"RF_OK",
                                        "RF_ERROR_INVALID_ARGUMENT",
                                        "RF_ERROR_MISMATCH",
                                        "RF_ERROR_PEER_LOST",
                                        "RF_ERROR_TIMEOUT",
                                        "RF_ERROR_ABORTED",
                                        "RF_ERROR_EXCLUDED",
                                        "RF_ERROR_NO_QUORUM",
                                        "RF_ERROR_SYSTEM",
                                        "RF_ERROR_UNSUPPORTED",
                                        "RF_ERROR_INTERNAL",
                                        "RF_ERROR_OUT_OF_RANGE"};
  static_assert(kNames.size() == RF_ERROR_OUT_OF_RANGE + 1);
  return status >= 0 && status <= RF_ERROR_OUT_OF_RANGE ? kNames[status] : "unknown status";
}

std::string describe_ranks(std::span<const int> ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (size_t first = 0; first < ranks.size();) {
    size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    if (last == first + 1) last = first;  // Two ranks read better as "0, 1".
    if (first != 0) text += ", ";
    text += std::to_string(ranks[first]);
    if (last != first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return text;
}

}  // namespace rf
