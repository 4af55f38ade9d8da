// One rank's part in spreading the news of a communicator: failures, departures, roll calls, and
// the stances of a shrink.
//
// A rank befriends the ranks 1, 2, 4, ... places ahead of it, or the next that stay, and passes all
// news to all friends. So it holds about 2 log2 n control connections, news takes log2 n hops, and
// no rank is needed for it to arrive. While all goes well nothing is sent at all.
#pragma once

#include "network/mirrors.hpp"
#include "network/overlay.hpp"

namespace rf::network {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Node final : private Tenant, private Overlay::Owner {
 public:
  Node(const Directory& directory, const engine::Board& board);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() override;

  [[nodiscard]] const transport::Links& links() const { return switchboard_.links(); }

  // A change to this rank's stance must be followed by tell_changes.
  [[nodiscard]] Assembly& assembly() { return assembly_; }
  void tell_changes();

  // These two need no lock. presence is kDeparted, or kDead for a process that exits. The second
  // waits until a rank that stays has the news, and other hosts have all that was sent them.
  void begin_leaving(engine::Presence presence);
  void await_leaving(Duration limit) const;

 private:
  struct Peer {
    uint64_t serial = 0;       // Of its latest report.
    uint64_t news_serial = 0;  // Of the latest that was news.
    Bytes news;
    uint64_t roll = 0;
    std::optional<engine::Presence> loss;
    // It is this rank that has been shut out. To spread that as the peer's loss would turn the
    // others against each other.
    bool is_loss_private = false;
    bool is_final = false;
    bool is_leaving = false;
    bool is_friend = false;
    bool is_asked = false;  // And has not answered.
  };

  bootstrap::Reply judge(const bootstrap::Request& request) override;
  void admit(const bootstrap::Request& request, os::Descriptor socket) override;
  void note_fault(const std::exception& cause) override;

  [[nodiscard]] bool is_expected(int peer) const override {
    return !peers_[peer].is_leaving && !peers_[peer].loss;
  }
  void on_connected(int peer) override;
  void on_frame(int peer, const Bytes& frame) override;
  void on_gone(int peer) override;
  void on_lost(int peer, Overlay::Verdict verdict) override;

  void hear(int peer, const Report& report, const Bytes& frame);
  void hear(int peer, const Loss& loss, bool is_private = false);
  void hear(int peer, RollCall roll);
  void hear(int peer, Signal signal);
  void adopt(const Report& report);
  void pass_on(int source, const Bytes& frame);
  void brief(int peer);
  void make_friends();

  void serve_requests();
  [[nodiscard]] Report make_report(size_t most_calls);
  void tell_all();
  void answer(int peer);
  void ask(int peer);
  void suspect(int peer);
  void judge_suspects();
  void check_roll();
  void start_leaving();
  void check_leaving();

  const Directory& directory_;
  const engine::Board& board_;
  engine::Outlook& outlook_;
  int rank_;
  os::Service service_;
  Switchboard switchboard_;
  Mirrors mirrors_;
  Overlay overlay_;
  std::vector<Peer> peers_;
  Assembly assembly_;

  uint64_t serial_ = 0;
  Report told_;  // The last news of this rank.
  uint64_t roll_ = 0;
  Clock::time_point roll_start_;
  uint64_t rolls_seen_ = 0;
  uint64_t rolls_wanted_ = 0;  // 0 unless this rank waits for one.
  std::map<int, Clock::time_point> suspects_;

  std::atomic<engine::Presence> leaves_as_ = engine::Presence::kJoined;
  bool is_leaving_ = false;
  bool is_farewell_heard_ = false;
  std::atomic<bool> has_left_ = false;
  os::Event left_;

  os::Timer friend_timer_;
  os::Timer suspect_timer_;
  os::Timer roll_timer_;
  os::Timer leave_timer_;
  os::Watch requests_;
};

}  // namespace rf::network
