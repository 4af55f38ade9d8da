// What is said at a rendezvous is refused, or is within bounds and survives a round trip.
#include "bootstrap/roster.hpp"
#include "bootstrap/terms.hpp"
#include "fuzz/fuzzer.hpp"

namespace rf::fuzz {

using bootstrap::Application;
using bootstrap::kVersion;
using bootstrap::Remark;
using bootstrap::Roster;

std::vector<Bytes> make_seeds() {
  const bootstrap::Seat seat{os::Address::loopback().with_port(80), 1, 0, 2, 4};
  std::vector<Bytes> seeds;
  for (const Remark& remark : std::vector<Remark>{
           Error(RF_ERROR_MISMATCH, "ranks disagree", {1, 5}, 7), Application{{kVersion, 1, 4}, {}},
           Application{{kVersion + 1, 1, 4}, {}}, bootstrap::Impatience{1000},
           bootstrap::Progress(), Roster{42, {seat, seat}}}) {
    seeds.push_back(encode(remark));
    require(bootstrap::decode_remark(seeds.back()).index() == remark.index());
  }
  return seeds;
}

void try_input(Input input) {
  const auto remark = unless_malformed([&] { return bootstrap::decode_remark(input); });
  if (!remark) return;
  const Bytes again = encode(*remark);
  require(encode(bootstrap::decode_remark(again)) == again);

  const auto is_a_rank = [](int rank) { return rank >= 0 && rank < kMaxRanks; };
  if (const auto* error = std::get_if<Error>(&*remark)) {
    require(error->status() != RF_OK && std::ranges::all_of(error->ranks(), is_a_rank));
  } else if (const auto* application = std::get_if<Application>(&*remark)) {
    // Of another release only the start is read.
    const bootstrap::Hello& hello = application->hello;
    if (hello.version != kVersion) return;
    require(is_a_rank(hello.rank) && hello.rank < hello.size && hello.size <= kMaxRanks);
    require(std::ranges::equal(again, input));
  } else if (const auto* roster = std::get_if<Roster>(&*remark)) {
    require(!roster->seats.empty() && roster->seats.size() <= kMaxRanks);
    for (const bootstrap::Seat& seat : roster->seats) {
      require(seat.machine_ranks > 0 && seat.machine_cores > 0 && !seat.address.text().empty());
    }
    require(std::ranges::equal(again, input));
  }
}

}  // namespace rf::fuzz
