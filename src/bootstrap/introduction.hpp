// Agrees on a job's key and venue by means that the caller supplies. Each rank shows a card, from
// which rank 0 sees whether they share a host, and it answers with an invitation.
#pragma once

#include "bootstrap/launch_environment.hpp"
#include "bootstrap/rendezvous.hpp"

namespace rf::bootstrap {

class Introduction {
 public:
  struct Card {
    uint64_t nonce;
    Digest proof;  // Of having the same RANKFOLD_SECRET, or none.
    Digest host;
  };

  Introduction();

  [[nodiscard]] Card own_card() const { return make_card(nonce_); }
  // The ranks whose secret is not this one's.
  [[nodiscard]] std::vector<int> find_dissenters(std::span<const Card> cards) const;
  // For rank 0, if there are none. Only ranks with its RANKFOLD_SECRET can read the result.
  [[nodiscard]] Invitation make_invitation(std::span<const Card> cards,
                                           const Settings& settings) const;
  [[nodiscard]] LaunchEnvironment accept(const Invitation& invitation, uint64_t first_nonce) const;

 private:
  [[nodiscard]] Card make_card(uint64_t nonce) const;
  [[nodiscard]] Invitation toggle_mask(Invitation invitation, uint64_t first_nonce) const;

  JobKey secret_;
  std::string host_;
  uint64_t nonce_ = random_word();
};

// Throws if there are any, which are those that rank found.
void refuse_dissenters(int rank, std::vector<int> dissenters);

[[nodiscard]] LaunchEnvironment meet_by_all_gather(rf_all_gather_function all_gather, void* context,
                                                   Place place, const Settings& settings);

}  // namespace rf::bootstrap
