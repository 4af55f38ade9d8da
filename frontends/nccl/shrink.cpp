#include "shrink.hpp"

#include <algorithm>

#include "step.hpp"

namespace rf::nccl {
namespace {

using OwnedComm = std::unique_ptr<rf_comm, decltype(&rf_comm_destroy)>;

// The program's own sends have tag 0.
constexpr int32_t kShrinkTag = 1;

bool has_failed(const rf_comm* comm) {
  rf_error_info error{};
  return rf_comm_get_error(comm, &error) != RF_OK || error.status != RF_OK;
}

// The IP address at which the others reach this rank, or "" on a single host.
std::string own_address(const rf_comm* comm) {
  rf_rank_info info{};
  check(rf_comm_get_rank_info(comm, rf_comm_rank(comm), &info));
  std::string address = info.address;
  address.resize(std::min(address.rfind(':'), address.size()));
  return address.starts_with('[') ? address.substr(1, address.size() - 2) : address;
}

// The first member sends a new id to the others. Either all members succeed, or none.
OwnedComm meet_anew(rf_comm* parent, const std::vector<int>& members) {
  const auto size = static_cast<int>(members.size());
  const int rank = std::ranges::find(members, rf_comm_rank(parent)) - members.begin();
  const std::string address = own_address(parent);
  rf_call_options tagged{};
  tagged.struct_size = sizeof tagged;
  tagged.tag = kShrinkTag;

  rf_unique_id id{};
  if (rank == 0) {
    id = make_id(address.c_str());
    for (int peer = 1; peer < size; ++peer) {
      check(rf_send(parent, &id, sizeof id, RF_BYTE, members[peer], &tagged));
    }
  } else {
    check(rf_recv(parent, &id, sizeof id, RF_BYTE, members[0], &tagged));
  }

  // A member that got no id has ended the parent. An open receive makes this rank notice.
  rf_request* lookout = nullptr;
  rf_call_options in_background = tagged;
  in_background.out_request = &lookout;
  check(rf_recv(parent, nullptr, 0, RF_BYTE, members[(rank + size - 1) % size], &in_background));
  const std::unique_ptr<rf_request, decltype(&rf_request_destroy)> owner(lookout,
                                                                         rf_request_destroy);
  OwnedComm child = [&] {
    const Watch watch([&] { return has_failed(parent); });
    return OwnedComm(join(id, rank, size, address), rf_comm_destroy);
  }();
  // Another member may have given up at the last moment.
  check(rf_barrier(child.get(), nullptr));
  // From here on, a failure of the parent is no concern of the child.
  (void)rf_send(parent, nullptr, 0, RF_BYTE, members[(rank + 1) % size], &tagged);
  (void)rf_request_wait(lookout);
  return child;
}

OwnedComm recover(rf_comm* parent, const std::vector<int32_t>& exclude, int size) {
  rf_shrink_options options{};
  options.struct_size = sizeof options;
  options.exclude = exclude.data();
  options.exclude_count = exclude.size();
  options.allow_minority = 1;
  rf_comm* made = nullptr;
  check(rf_comm_shrink(parent, &options, &made));
  OwnedComm child(made, rf_comm_destroy);
  // The program has worked out its new ranks from the list.
  if (rf_comm_size(made) != size) {
    throw Failure(ncclRemoteError,
                  "only " + std::to_string(rf_comm_size(made)) + " of the " + std::to_string(size) +
                      " ranks that should stay took part: the others are lost or late, or the "
                      "ranks' lists differ");
  }
  return child;
}

}  // namespace

rf_comm* shrink(rf_comm* parent, const std::vector<int32_t>& exclude, bool ends_parent) {
  std::vector<int> members;
  for (int rank = 0; rank < rf_comm_size(parent); ++rank) {
    if (!std::ranges::binary_search(exclude, rank)) members.push_back(rank);
  }
  if (!ends_parent) {
    try {
      return meet_anew(parent, members).release();
    } catch (const Failure&) {
      // The parent is broken, typically because an excluded rank has exited.
    }
  }
  return recover(parent, exclude, static_cast<int>(members.size())).release();
}

}  // namespace rf::nccl
