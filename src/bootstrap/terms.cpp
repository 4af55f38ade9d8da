#include "bootstrap/terms.hpp"

#include <fmt/core.h>

#include <cstring>

#include "base/tuning_rules.hpp"

namespace rf::bootstrap {
namespace {

struct Difference {
  const char* what;
  std::string first;
  std::string second;
};

// Of a long text only the end is kept, which is the telling part of a path.
Terms::Summary summarise(std::string text, uint64_t checksum) {
  Terms::Summary summary{checksum, {}};
  const size_t room = summary.text.size();
  if (text.size() > room) text = "..." + text.substr(text.size() - (room - 3));
  text.copy(summary.text.data(), room);
  return summary;
}

std::string text_of(const Terms::Summary& summary) {
  return {summary.text.data(), strnlen(summary.text.data(), summary.text.size())};
}

std::string describe_tuning(const Terms::Summary& summary) {
  if (summary.text[0] == '\0') return "none";
  return fmt::format("\"{}\" (rules with checksum {:016x})", text_of(summary), summary.checksum);
}

const char* name_in(std::span<const char* const> names, size_t index) {
  return index < names.size() ? names[index] : "?";
}

std::string describe_release(uint32_t version) {
  return fmt::format("{}.{}.{}", version >> 20, version >> 10 & 1023, version & 1023);
}

std::optional<Difference> find_difference(const Terms& first, const Terms& second) {
  const auto differ = [&](const char* what, uint16_t Terms::* field,
                          std::span<const char* const> names) {
    return Difference{what, name_in(names, first.*field), name_in(names, second.*field)};
  };
  if (first.algorithm.checksum != second.algorithm.checksum) {
    return Difference{"algorithm", text_of(first.algorithm), text_of(second.algorithm)};
  }
  if (first.protocol != second.protocol)
    return differ("protocol", &Terms::protocol, kProtocolNames);
  if (first.transport != second.transport) {
    return differ("transport", &Terms::transport, kTransportNames);
  }
  if (first.relaxed != second.relaxed) {
    return differ("order of folds", &Terms::relaxed, std::array{"canonical", "relaxed"});
  }
  if (first.has_label != second.has_label) {
    return differ("use of host labels", &Terms::has_label, std::array{"none", "one"});
  }
  if (first.tuning.checksum != second.tuning.checksum) {
    return Difference{"tuning file", describe_tuning(first.tuning), describe_tuning(second.tuning)};
  }
  return std::nullopt;
}

const char* noun_of(Role role) { return role == Role::kRank ? "rank" : "host"; }
const char* whole_of(Role role) { return role == Role::kRank ? "communicator" : "job"; }

std::string describe_all(const std::vector<int>& numbers, Role role) {
  return describe_ranks(numbers).replace(0, std::strlen(noun_of(Role::kRank)), noun_of(role));
}

}  // namespace

Hello make_hello(int rank, int size, const Settings& settings) {
  const TransportChoice transport = settings.transport == TransportChoice::kShmAndTcp
                                        ? TransportChoice::kAuto
                                        : settings.transport;
  return {kVersion,
          rank,
          size,
          0,
          {.protocol = static_cast<uint16_t>(settings.protocol),
           .transport = static_cast<uint16_t>(transport),
           .relaxed = static_cast<uint16_t>(settings.relaxed),
           .has_label = static_cast<uint16_t>(!settings.host_label.empty()),
           .algorithm = summarise(settings.algorithm, checksum_of(settings.algorithm)),
           .tuning = settings.tuning ? summarise(settings.tuning->path, settings.tuning->checksum)
                                     : Terms::Summary{}}};
}

std::optional<Error> find_disagreement(const Hello& first, const Hello& second, Role role) {
  const auto differ = [&](const char* what, const auto& first_value, const auto& second_value) {
    const bool nameable = second.rank > 0 && second.rank < kMaxRanks;
    return Error(
        RF_ERROR_MISMATCH,
        fmt::format("{0}s disagree on the {1}: {0} {2} has {3}, {0} {4} has {5}", noun_of(role),
                    what, first.rank, first_value, second.rank, second_value),
        nameable ? std::vector{second.rank} : std::vector<int>());
  };
  if (second.version != first.version) {
    return differ("version of rankfold", describe_release(first.version),
                  describe_release(second.version));
  }
  if (second.size != first.size || second.rank < 0 || second.rank >= first.size) {
    return differ(role == Role::kRank ? "size of the communicator" : "number of hosts", first.size,
                  second.size);
  }
  if (const std::optional<Difference> difference = find_difference(first.terms, second.terms)) {
    return differ(difference->what, difference->first, difference->second);
  }
  return std::nullopt;
}

Error duplicate_error(int rank, Role role) {
  return {RF_ERROR_MISMATCH,
          fmt::format("duplicate {0}: two callers joined as {0} {1}", noun_of(role), rank),
          {rank}};
}

Error loss_error(const std::vector<int>& lost, Role role) {
  return {RF_ERROR_PEER_LOST,
          fmt::format("{} exited or gave up while the {} was being created",
                      describe_all(lost, role), whole_of(role)),
          lost};
}

Error absence_error(int rank, Duration timeout, const std::vector<int>& absent, Role role,
                    std::string_view where) {
  return {RF_ERROR_TIMEOUT,
          fmt::format("{} {} timed out after {:g} s waiting for {} to join the {}{}", noun_of(role),
                      rank, to_seconds(timeout), describe_all(absent, role), whole_of(role), where),
          absent};
}

}  // namespace rf::bootstrap
