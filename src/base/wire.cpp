#include "base/wire.hpp"

#include <algorithm>

#include "base/settings.hpp"

namespace rf {

WireWriter& WireWriter::append(const void* data, size_t size) {
  const size_t before = bytes_.size();
  bytes_.resize(before + size);
  if (size != 0) std::memcpy(&bytes_[before], data, size);
  return *this;
}

WireWriter& WireWriter::put_error(const Error& error) {
  return put(error.status())
      .put(error.call())
      .put_list(error.ranks())
      .put_list(std::string_view(error.what()));
}

Error WireReader::get_error() {
  const auto status = get<rf_status>();
  const auto call = get<uint64_t>();
  auto ranks = get_list<std::vector<int>>();
  check(status > RF_OK && status <= RF_ERROR_INTERNAL && std::ranges::is_sorted(ranks));
  check(ranks.empty() || (ranks.front() >= 0 && ranks.back() < kMaxRanks));
  return {status, get_list<std::string>(), std::move(ranks), call};
}

void WireReader::check(bool is_sound) {
  if (!is_sound) throw Error(RF_ERROR_INTERNAL, "a peer sent a malformed message");
}

const std::byte* WireReader::take(size_t size) {
  check(size <= rest_.size());
  const std::byte* data = rest_.data();
  rest_ = rest_.subspan(size);
  return data;
}

}  // namespace rf
