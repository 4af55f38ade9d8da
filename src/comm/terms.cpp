#include "comm/terms.hpp"

#include <fmt/core.h>

#include <cstring>

#include "base/tuning_rules.hpp"

namespace rf::comm {
namespace {

using bootstrap::Terms;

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

const char* protocol_name(size_t index) {
  return index < kProtocolNames.size() ? kProtocolNames[index] : "?";
}

const char* order_name(uint32_t relaxed) { return relaxed != 0 ? "relaxed" : "canonical"; }

}  // namespace

Terms make_terms(const Settings& settings) {
  return {static_cast<uint32_t>(settings.protocol), settings.relaxed ? 1U : 0U,
          summarise(settings.algorithm, checksum_of(settings.algorithm)),
          settings.tuning ? summarise(settings.tuning->path, settings.tuning->checksum)
                          : Terms::Summary{}};
}

std::optional<Difference> find_difference(const Terms& first, const Terms& second) {
  if (first.algorithm.checksum != second.algorithm.checksum) {
    return Difference{"algorithm", text_of(first.algorithm), text_of(second.algorithm)};
  }
  if (first.protocol != second.protocol) {
    return Difference{"protocol", protocol_name(first.protocol), protocol_name(second.protocol)};
  }
  if (first.relaxed != second.relaxed) {
    return Difference{"order of folds", order_name(first.relaxed), order_name(second.relaxed)};
  }
  if (first.tuning.checksum != second.tuning.checksum) {
    return Difference{"tuning file", describe_tuning(first.tuning), describe_tuning(second.tuning)};
  }
  return std::nullopt;
}

}  // namespace rf::comm
