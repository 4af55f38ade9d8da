#include "comm/routes.hpp"

#include "comm/topology.hpp"
#include "transport/mixed_transport.hpp"
#include "transport/shm/shm_transport.hpp"

namespace rf::comm {
namespace {

// A world of one sends nothing, but still works in pieces so that an abort gets through.
constexpr size_t kLoneChunkBytes = kMiB;

}  // namespace

Routes::Routes(const Established& established)
    : established_(established), machine_ranks_(established.request.size) {
  const int size = established.request.size;
  const Protocol protocol = established.request.settings.protocol;
  if (!established.mesh) {
    topology_ = make_topology(size, established.board().count_cores(), protocol);
    if (size == 1) topology_.max_message_bytes = kLoneChunkBytes;
    is_crowded_ = topology_.is_crowded();
    return;
  }
  const std::vector<bootstrap::Seat>& seats = established.mesh->directory().seats;
  placement_ = network::placement_of(seats);
  topology_ = make_topology(*placement_, seats, protocol);
  for (const bootstrap::Seat& seat : seats) addresses_.push_back(seat.address.text());
  const bootstrap::Seat& own = seats[established.request.rank];
  is_crowded_ = own.machine_ranks > own.machine_cores;
  machine_ranks_ = own.machine_ranks;
}

std::unique_ptr<transport::Transport> Routes::make_transport() const {
  const engine::Board& host = established_.membership->board();
  std::unique_ptr<transport::Transport> near;
  if (host.size() > 1) {
    near = transport::shm::make_transport(established_.membership->transport_memory(),
                                          host.doorbells(), &host.cpu(0), host.rank(),
                                          established_.request.settings.protocol);
  }
  if (!established_.mesh) return near;
  auto far =
      transport::make_stream_transport(established_.mesh->links(), topology_.max_message_bytes);
  if (!near) return far;
  return transport::make_mixed_transport(std::move(near), std::move(far), *placement_,
                                         established_.request.rank);
}

rf_rank_info Routes::describe(int rank) const {
  const int own = established_.request.rank;
  if (rank < 0 || rank >= topology_.ranks) {
    throw_invalid("rank is {}; valid values: 0 to {}", rank, topology_.ranks - 1);
  }
  rf_rank_info info{0, 1, rank == own ? "self" : "shm", "", {}};
  if (!placement_) return info;
  info.host = placement_->host_of(rank);
  info.host_count = placement_->hosts();
  info.address = addresses_[rank].c_str();
  if (info.host != placement_->host_of(own)) {
    info.transport = established_.mesh->directory().endpoint->network().name();
  }
  return info;
}

}  // namespace rf::comm
