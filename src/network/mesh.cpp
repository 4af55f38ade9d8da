#include "network/mesh.hpp"

#include <set>

#include "network/node.hpp"
#include "os/at_exit.hpp"

namespace rf::network {
namespace {

using engine::Presence;

constexpr Duration kLeavingTime = std::chrono::seconds(2);

struct Nodes {
  std::mutex mutex;
  std::set<Node*> all;
};

// Without this, the others could not tell how far a rank had come that returns from main without
// destroying its communicator, and would fail calls that it has done its part of.
class LastWords {
 public:
  void expect() { are_expected_.store(true); }

  ~LastWords() {
    if (!are_expected_.load()) return;
    auto& nodes = os::process_local<Nodes>();
    const std::unique_lock lock = os::lock_at_exit(nodes.mutex);
    if (!lock) return;
    const Clock::time_point end = Clock::now() + kLeavingTime;
    for (Node* node : nodes.all) node->begin_leaving(Presence::kDead);
    for (const Node* node : nodes.all) node->await_leaving(end - Clock::now());
  }

 private:
  std::atomic<bool> are_expected_ = false;
} last_words;

}  // namespace

Mesh::Mesh(Directory directory, const engine::Board& host, std::span<const int> neighbours)
    : directory_(std::move(directory)),
      board_(host, directory_.rank,
             std::make_shared<engine::Outlook>(directory_.size(), neighbours)) {
  auto& nodes = os::process_local<Nodes>();
  const std::scoped_lock nodes_lock(nodes.mutex);
  const auto lock = directory_.endpoint->reactor().lock();
  auto node = std::make_unique<Node>(directory_, board_);
  nodes.all.insert(node.get());
  node_ = std::move(node);
  last_words.expect();
}

Mesh::~Mesh() {
  if (!home_.is_current()) {
    // A forked child has no reactor's thread, and may have inherited its lock held.
    (void)node_.release();  // NOLINT(bugprone-unused-return-value)
    return;
  }
  leave();
  auto& nodes = os::process_local<Nodes>();
  const std::scoped_lock nodes_lock(nodes.mutex);
  nodes.all.erase(node_.get());
  const auto lock = directory_.endpoint->reactor().lock();
  node_.reset();
}

void Mesh::leave() const {
  node_->begin_leaving(Presence::kDeparted);
  node_->await_leaving(kLeavingTime);
}

const transport::Links& Mesh::links() const { return node_->links(); }

void Mesh::deliberate(const std::function<void(Assembly&)>& work) const {
  const auto lock = directory_.endpoint->reactor().lock();
  work(node_->assembly());
  node_->tell_changes();
}

Placement placement_of(std::span<const bootstrap::Seat> seats) {
  std::vector<int> hosts;
  hosts.reserve(seats.size());
  for (const bootstrap::Seat& seat : seats) hosts.push_back(seat.host);
  return Placement(hosts);
}

}  // namespace rf::network
