#include "bootstrap/roster.hpp"

#include <map>

#include "base/machine.hpp"
#include "bootstrap/terms.hpp"
#include "os/identity.hpp"

namespace rf::bootstrap {
namespace {

// In the order of the variant.
enum class Kind : uint8_t { kError, kApplication, kImpatience, kProgress, kRoster };

Application decode_application(WireReader& reader) {
  Application application{};
  Hello& hello = application.hello;
  hello.version = reader.get<uint32_t>();
  hello.rank = reader.get<int32_t>();
  hello.size = reader.get<int32_t>();
  if (hello.version != kVersion) return application;
  hello.terms = reader.get<Terms>();
  application.card = reader.get<Card>();
  reader.expect_end();
  WireReader::check(hello.rank >= 0 && hello.rank < hello.size && hello.size <= kMaxRanks);
  WireReader::check(application.card.ranks >= 1 && application.card.ranks <= kMaxRanks);
  return application;
}

Roster decode_roster(WireReader& reader) {
  Roster roster{reader.get<uint64_t>(), reader.get_list<std::vector<Seat>>()};
  reader.expect_end();
  const auto is_a_count = [](int64_t value) { return value >= 1 && value <= kMaxRanks; };
  WireReader::check(is_a_count(std::ssize(roster.seats)));
  for (const Seat& seat : roster.seats) {
    WireReader::check(is_a_count(seat.ranks) && is_a_count(seat.machine_ranks) &&
                      is_a_count(seat.machine_cores));
  }
  return roster;
}

}  // namespace

Bytes encode(const Remark& remark) {
  WireWriter writer;
  writer.put(static_cast<Kind>(remark.index()));
  if (const auto* error = std::get_if<Error>(&remark)) {
    writer.put_error(*error);
  } else if (const auto* application = std::get_if<Application>(&remark)) {
    const Hello& hello = application->hello;
    writer.put(hello.version)
        .put(hello.rank)
        .put(hello.size)
        .put(hello.terms)
        .put(application->card);
  } else if (const auto* impatience = std::get_if<Impatience>(&remark)) {
    writer.put(*impatience);
  } else if (const auto* roster = std::get_if<Roster>(&remark)) {
    writer.put(roster->session).put_list(roster->seats);
  }
  return writer.bytes();
}

Remark decode_remark(std::span<const std::byte> frame) {
  WireReader reader(frame);
  switch (const auto kind = reader.get<Kind>()) {
    case Kind::kError:
      return reader.get_error();
    case Kind::kApplication:
      return decode_application(reader);
    case Kind::kImpatience:
      return reader.get<Impatience>();
    case Kind::kRoster:
      return decode_roster(reader);
    default:
      WireReader::check(kind == Kind::kProgress);
      return Progress();
  }
}

Roster make_roster(std::span<const Card> cards) {
  struct Machine {
    cpu_set_t cpus{};
    int32_t ranks = 0;
  };
  std::map<uint64_t, Machine> machines;
  for (const Card& card : cards) {
    Machine& machine = machines[card.machine];
    CPU_OR(&machine.cpus, &machine.cpus, &card.cpus);
    ++machine.ranks;
  }
  Roster roster{random_word(), {}};
  std::map<uint64_t, int32_t> hosts;
  for (const Card& card : cards) {
    const Machine& machine = machines[card.machine];
    const int32_t host = hosts.try_emplace(card.host, std::ssize(roster.seats)).first->second;
    roster.seats.push_back(
        {card.address, card.ranks, host, machine.ranks, std::max(1, CPU_COUNT(&machine.cpus))});
  }
  return roster;
}

Card make_card() {
  const std::string kernel = os::kernel_identity();
  return {.machine = kernel.empty() ? random_word() : checksum_of(kernel), .cpus = allowed_cpus()};
}

}  // namespace rf::bootstrap
