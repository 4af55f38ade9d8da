#include "bootstrap/introduction.hpp"

#include <algorithm>

#include "bootstrap/secret.hpp"
#include "os/identity.hpp"

namespace rf::bootstrap {
namespace {

JobKey read_secret() {
  const std::string secret = read_secret_variable();
  return JobKey(std::as_bytes(std::span(secret)));
}

struct Letter {
  uint32_t bytes;
  std::array<std::byte, 508> room;
};

}  // namespace

Introduction::Introduction() : secret_(read_secret()), host_(os::network_identity()) {}

Introduction::Card Introduction::make_card(uint64_t nonce) const {
  return {nonce, secret_.sign(fmt::format("card {}", nonce)),
          secret_.sign(fmt::format("host {} {}", nonce, host_))};
}

std::vector<int> Introduction::find_dissenters(std::span<const Card> cards) const {
  std::vector<int> dissenters;
  for (int rank = 0; rank < std::ssize(cards); ++rank) {
    if (cards[rank].proof != make_card(cards[rank].nonce).proof) dissenters.push_back(rank);
  }
  return dissenters;
}

Invitation Introduction::make_invitation(std::span<const Card> cards,
                                         const Settings& settings) const {
  const auto is_here = [&](const Card& card) { return card.host == make_card(card.nonce).host; };
  Invitation invitation{};
  if (std::ranges::all_of(cards, is_here)) {
    fill_random(invitation.secret);
  } else {
    invitation = invite(address_to_listen_at(settings));
  }
  return toggle_mask(invitation, nonce_);
}

LaunchEnvironment Introduction::accept(const Invitation& invitation, uint64_t first_nonce) const {
  const JobKey key(toggle_mask(invitation, first_nonce).secret);
  return {key, invitation.venue.is_standing() ? std::optional(invitation.venue) : std::nullopt};
}

Invitation Introduction::toggle_mask(Invitation invitation, uint64_t first_nonce) const {
  const Digest mask = secret_.sign(fmt::format("mask {}", first_nonce));
  std::ranges::transform(invitation.secret, mask, invitation.secret.begin(), std::bit_xor());
  return invitation;
}

void refuse_dissenters(int rank, std::vector<int> dissenters) {
  if (dissenters.empty()) return;
  const std::string message = fmt::format("ranks disagree on {}: rank {} differs from {}",
                                          kSecretVariable, rank, describe_ranks(dissenters));
  dissenters.insert(std::ranges::lower_bound(dissenters, rank), rank);
  throw Error(RF_ERROR_MISMATCH, message, dissenters);
}

LaunchEnvironment meet_by_all_gather(rf_all_gather_function all_gather, void* context, Place place,
                                     const Settings& settings) {
  const auto exchange = [&]<typename T>(const T& own) {
    std::vector<T> all(place.size);
    if (all_gather(context, &own, all.data(), sizeof own) != 0) {
      throw Error(RF_ERROR_SYSTEM, "the caller's all_gather failed");
    }
    return all;
  };
  const Introduction introduction;
  const std::vector cards = exchange(introduction.own_card());
  refuse_dissenters(place.rank, introduction.find_dissenters(cards));

  Letter letter{};
  if (place.rank == 0) {
    WireWriter writer;
    introduction.make_invitation(cards, settings).write(writer);
    WireReader::check(writer.bytes().size() <= letter.room.size());
    letter.bytes = static_cast<uint32_t>(writer.bytes().size());
    std::ranges::copy(writer.bytes(), letter.room.begin());
  }
  letter = exchange(letter).front();
  WireReader::check(letter.bytes <= letter.room.size());
  WireReader reader(std::span(letter.room).first(letter.bytes));
  return introduction.accept(Invitation::read(reader), cards.front().nonce);
}

}  // namespace rf::bootstrap
