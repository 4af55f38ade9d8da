#include "sharded/conference.hpp"

#include <algorithm>
#include <cstring>

namespace rf::sharded {

static_assert(std::has_unique_object_representations_v<Note>);

void throw_damaged(int peer) {
  throw Error(RF_ERROR_INTERNAL,
              fmt::format("rank {} sent a damaged message about a sharded table", peer), {peer});
}

// Takes no memory, whose lack may be the cause.
void Conference::object(const std::exception& cause) noexcept {
  const auto* error = dynamic_cast<const Error*>(&cause);
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&cause) != nullptr;
  Note note;
  note.status = lacks_memory ? RF_ERROR_SYSTEM : RF_ERROR_INTERNAL;
  if (error != nullptr) note.status = error->status();
  std::ranges::fill(said_, note);
  std::strncpy(objection_.data(), lacks_memory ? "out of memory" : cause.what(),
               objection_.size() - 1);
}

void Conference::exchange() {
  comm_.run(comm::CollectiveCall{Collective::kShardedTable, said_.data(), heard_.data(),
                                 sizeof(Note), RF_BYTE});
  if (std::ranges::any_of(heard_, [](const Note& note) { return note.status != RF_OK; })) refuse();
  const auto dissents = [&](const Note& note) { return note.terms != heard_[0].terms; };
  if (std::ranges::any_of(heard_, dissents)) throw_mismatch();
}

// The lowest rank at fault speaks for all.
void Conference::refuse() {
  const uint64_t call = comm_.established().board().own().entered.load();
  std::vector<int> culprits;
  for (int rank = 0; rank < comm_.size(); ++rank) {
    if (heard_[rank].status != RF_OK) culprits.push_back(rank);
  }
  const int speaker = culprits.front();
  const rf_status status = heard_[speaker].status;
  if (status < 0 || status > RF_ERROR_OUT_OF_RANGE) throw_damaged(speaker);
  comm_.run(comm::CollectiveCall{Collective::kBroadcast, objection_.data(), objection_.data(),
                                 objection_.size(), RF_BYTE, 0, speaker});
  objection_.back() = '\0';
  std::string message = fmt::format("rank {}: {}", speaker, objection_.data());
  if (culprits.size() > 1) {
    message += fmt::format(" (also at fault: {})", describe_ranks(std::span(culprits).subspan(1)));
  }
  throw Refusal(Error(status, message, culprits, call));
}

void Conference::throw_mismatch() const {
  constexpr size_t kMostShown = 4;
  const uint64_t call = comm_.established().board().own().entered.load();
  std::vector<std::vector<int>> camps;
  for (int rank = 0; rank < comm_.size(); ++rank) {
    auto camp = std::ranges::find(camps, heard_[rank].terms, [&](const std::vector<int>& ranks) {
      return heard_[ranks.front()].terms;
    });
    if (camp == camps.end()) camp = camps.emplace(camp);
    camp->push_back(rank);
  }
  std::string message = fmt::format("call {}:", call);
  for (size_t shown = 0; shown < std::min(camps.size(), kMostShown); ++shown) {
    message += fmt::format("{} {} called {}", shown == 0 ? "" : ",", describe_ranks(camps[shown]),
                           describe(heard_[camps[shown].front()].terms));
  }
  if (camps.size() > kMostShown) message += ", and so on";
  // As in other mismatches, all but a majority are blamed.
  std::vector<int> blamed;
  for (const std::vector<int>& camp : camps) {
    if (2 * camp.size() <= heard_.size()) blamed.insert(blamed.end(), camp.begin(), camp.end());
  }
  std::ranges::sort(blamed);
  throw Error(RF_ERROR_MISMATCH, message, blamed, call);
}

}  // namespace rf::sharded
