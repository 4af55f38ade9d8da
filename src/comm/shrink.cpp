#include "comm/shrink.hpp"

#include "base/options.hpp"

namespace rf::comm {

Error excluded_error(int rank) {
  return {RF_ERROR_EXCLUDED,
          fmt::format("rank {} was left out of the shrink: it came too late, or a rank excluded it",
                      rank),
          {rank}};
}

Error no_quorum_error(const std::vector<int>& present, const std::vector<int>& missing) {
  return {RF_ERROR_NO_QUORUM,
          fmt::format("the shrink found no majority of the ranks that are not proven dead: {} came "
                      "in time{}; options.allow_minority overrides this",
                      describe_ranks(present),
                      missing.empty() ? "" : ", without " + describe_ranks(missing)),
          missing};
}

ShrinkRequest read_shrink_options(const rf_shrink_options* given, int size,
                                  Duration default_timeout) {
  const rf_shrink_options options = read_options(given);
  if (options.exclude == nullptr && options.exclude_count != 0) {
    throw_invalid("options.exclude is NULL, but options.exclude_count is not 0");
  }
  ShrinkRequest request{
      parse_timeout(options.timeout_seconds, default_timeout), {}, options.allow_minority != 0};
  for (const int rank : std::span(options.exclude, options.exclude_count)) {
    if (rank < 0 || rank >= size) {
      throw_invalid("options.exclude holds {}; the communicator has ranks 0 to {}", rank, size - 1);
    }
    request.exclude.push_back(rank);
  }
  return request;
}

}  // namespace rf::comm
