// What comes on a control connection is refused, or names only ranks that exist and survives a
// round trip.
#include "fuzz/fuzzer.hpp"
#include "network/report.hpp"

namespace rf::fuzz {

using engine::Presence;
using network::Loss;
using network::Notice;
using network::Report;

std::vector<Bytes> make_seeds() {
  constexpr uint16_t kSize = 8;
  Report plain;
  plain.facts.presence = Presence::kJoined;
  Report full = plain;
  full.facts.rank = 3;
  full.facts.entered = 2;
  full.calls = {{1, 2, 3, 4}, {5, 6, 7, 8}};
  full.receipts = {{1, 9}};
  full.failure = Error(RF_ERROR_PEER_LOST, "rank 2 exited", {2}, 2);
  full.stance = {.round = 1, .is_present = 1, .members = 0b1011, .excluded = 0b100};
  std::vector<Bytes> seeds;
  for (const Notice& notice :
       std::vector<Notice>{plain, full, Loss{2, Presence::kCutOff}, network::RollCall{1},
                           network::Signal::kFarewell}) {
    const Bytes frame = encode(notice);
    require(encode(network::decode_notice(frame, kSize)) == frame);
    seeds.push_back(bytes_of(uint16_t{kSize - 1}) + frame);
  }
  return seeds;
}

void try_input(Input input) {
  const int size = 1 + take<uint16_t>(input) % kMaxRanks;
  const auto notice = unless_malformed([&] { return network::decode_notice(input, size); });
  if (!notice) return;
  const Bytes again = encode(*notice);
  require(encode(network::decode_notice(again, size)) == again);

  const auto is_a_rank = [&](int rank) { return rank >= 0 && rank < size; };
  if (const auto* report = std::get_if<Report>(&*notice)) {
    require(is_a_rank(report->facts.rank) && (report->stance.members >> size).none());
    require(report->calls.size() <=
            std::min<uint64_t>(report->facts.entered, engine::kCallHistory));
    require(!report->failure || std::ranges::all_of(report->failure->ranks(), is_a_rank));
    return;
  }
  require(std::ranges::equal(again, input));
  if (const auto* loss = std::get_if<Loss>(&*notice)) require(is_a_rank(loss->rank));
}

}  // namespace rf::fuzz
