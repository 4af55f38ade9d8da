// The staged route. A phase packs one piece, while the piece before is read from all the stages.
//
// One shot: a rank reads all that it needs, which in an all_reduce is n * m bytes.
// Two shots: it folds its slice of a piece in place, and a phase later collects all slices: 2 * m.
//
// No rank writes another's stage, so one that has failed can use its own again at once.
#include <algorithm>

#include "comm/device/collective.hpp"

namespace rf::comm::on_device {
namespace {

constexpr size_t kRoomBytes = 8 * kMiB;
constexpr size_t kRooms = 3;
// Below this a further phase takes longer than the further reads do.
constexpr size_t kTwoShotBytes = 256 * kKiB;

struct StageOffer {
  std::byte* address;
  device::SharedName name;
  uint64_t is_named;
};

}  // namespace

Routine CollectiveScript::connect_stages() {
  const device::Runtime& runtime = device::runtime();
  device::Block& block = links().own_stages[own_device()];
  if (block.data() == nullptr) block = device::Block(own_device(), kRooms * kRoomBytes);
  StageOffer own{block.data(), {}, 0};
  own.is_named = runtime.share(own.address, own.name) ? 1 : 0;
  std::vector<StageOffer> offers;
  co_await share(own, offers);

  Stages stages;
  for (int peer = 0; peer < size(); ++peer) {
    const Site& far = stages.sites.emplace_back(cards_[peer].site);
    const StageOffer& offer = offers[peer];
    if (far.process == process_id()) {
      stages.of_rank.push_back(runtime.reach_peer(static_cast<int>(far.device)) ? offer.address
                                                                                : nullptr);
    } else {
      stages.of_rank.push_back(offer.is_named != 0 ? device::map_block(own_device(), offer.name)
                                                   : nullptr);
    }
  }
  const int64_t out_of_reach = std::ranges::count(stages.of_rank, nullptr);
  std::vector<int64_t> votes;
  co_await share(out_of_reach, votes);
  if (std::ranges::max(votes) != 0) stages.of_rank.clear();
  links().stages = std::move(stages);
}

Routine CollectiveScript::run_staged() {
  const size_t bytes = piece_bytes(kRoomBytes);
  const size_t pieces = divide_up(block_bytes_, bytes);
  const bool has_two_shots =
      call_.collective == Collective::kAllReduce && size() > 2 && block_bytes_ >= kTwoShotBytes;
  const char* const route = has_two_shots ? "cuda_two_shot" : "cuda_one_shot";
  const auto room = [this](int owner, size_t index) {
    return links().stages.of_rank[owner] + (index % kRooms * kRoomBytes);
  };
  const auto read = [&](size_t index) {
    const Piece piece = piece_at(index, bytes);
    Sources sources{{}, piece.bytes};
    for (int peer = 0; peer < size(); ++peer) sources.of_rank.push_back(room(peer, index));
    const Piece slice = slice_of(rank(), piece.bytes);
    std::byte* const own = room(rank(), index) + slice.offset;
    has_two_shots ? fold_into({&own, 1}, sources, size(), slice) : receive(sources, piece);
  };
  const auto collect = [&](size_t index) {
    const Piece piece = piece_at(index, bytes);
    for (int turn = 0; turn < size(); ++turn) {
      const int peer = (rank() + turn) % size();
      const Piece slice = slice_of(peer, piece.bytes);
      copy(task_.output + piece.offset + slice.offset, room(peer, index) + slice.offset,
           slice.bytes);
    }
  };
  for (size_t phase = 0; phase <= pieces + (has_two_shots ? 1 : 0); ++phase) {
    if (phase < pieces) pack(room(rank(), phase), piece_at(phase, bytes));
    if (phase >= 1 && phase <= pieces) read(phase - 1);
    if (phase >= 2 && has_two_shots) collect(phase - 2);
    co_await completion();
    co_await barrier(route);
  }
  // Only a rank that has passed the last one proves that it kept its stage until this one had read
  // it.
  co_await barrier(route);
}

}  // namespace rf::comm::on_device
