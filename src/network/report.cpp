#include "network/report.hpp"

namespace rf::network {
namespace {

using engine::Presence;

// In the order of the variant.
enum class Kind : uint8_t { kReport, kLoss, kRollCall, kSignal };

constexpr uint8_t kHasFailure = 1;
constexpr uint8_t kHasStance = 2;

void encode_report(WireWriter& writer, const Report& report) {
  const bool has_stance = report.stance != Stance();
  writer.put(report.facts).put_list(report.calls).put_list(report.receipts);
  writer.put<uint8_t>((report.failure ? kHasFailure : 0) | (has_stance ? kHasStance : 0));
  if (report.failure) writer.put_error(*report.failure);
  if (has_stance) writer.put(report.stance);
}

Report decode_report(WireReader& reader, int size) {
  Report report{reader.get<Report::Facts>(), reader.get_list<std::vector<PastCall>>(),
                reader.get_list<std::vector<Receipt>>()};
  const auto parts = reader.get<uint8_t>();
  if ((parts & kHasFailure) != 0) report.failure = reader.get_error();
  if ((parts & kHasStance) != 0) report.stance = reader.get<Stance>();

  const Report::Facts& facts = report.facts;
  WireReader::check(facts.rank >= 0 && facts.rank < size && facts.idle >= 0);
  WireReader::check(facts.presence >= Presence::kJoined && facts.presence <= Presence::kDead);
  WireReader::check(facts.completed <= facts.entered && report.calls.size() <= facts.entered &&
                    report.calls.size() <= engine::kCallHistory);
  WireReader::check(!report.failure || report.failure->ranks().empty() ||
                    report.failure->ranks().back() < size);
  WireReader::check(report.stance.is_decided <= 1 && (report.stance.members >> size).none());
  return report;
}

Notice decode_any(WireReader& reader, int size) {
  const auto kind = reader.get<Kind>();
  if (kind == Kind::kReport) return decode_report(reader, size);
  if (kind == Kind::kRollCall) return reader.get<RollCall>();
  if (kind == Kind::kLoss) {
    const auto loss = reader.get<Loss>();
    WireReader::check(loss.rank >= 0 && loss.rank < size &&
                      (loss.presence == Presence::kDead || loss.presence == Presence::kCutOff));
    return loss;
  }
  const auto signal = reader.get<Signal>();
  WireReader::check(kind == Kind::kSignal && signal <= Signal::kFarewellHeard);
  return signal;
}

}  // namespace

Bytes encode(const Notice& notice) {
  WireWriter writer;
  writer.put(static_cast<Kind>(notice.index()));
  std::visit(
      [&]<typename Body>(const Body& body) {
        if constexpr (std::is_same_v<Body, Report>) {
          encode_report(writer, body);
        } else {
          writer.put(body);
        }
      },
      notice);
  return writer.bytes();
}

Notice decode_notice(std::span<const std::byte> frame, int size) {
  WireReader reader(frame);
  Notice notice = decode_any(reader, size);
  reader.expect_end();
  return notice;
}

}  // namespace rf::network
