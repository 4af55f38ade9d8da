#include "network/node.hpp"

#include <algorithm>

namespace rf::network {
namespace {

using bootstrap::Purpose;
using bootstrap::Reply;
using engine::Presence;
using std::chrono::milliseconds;

// At the end of a job all leave within moments, and replacing each would be wasted.
constexpr Duration kMourningTime = milliseconds(20);
constexpr Duration kLeavingPoll = milliseconds(2);
// For the news that explains why a data link has ended.
constexpr Duration kExplanationTime = milliseconds(2000);
// The calls in one piece of news from each rank, together.
constexpr size_t kMostCallsInNews = 16384;

}  // namespace

Node::Node(const Directory& directory, const engine::Board& board)
    : directory_(directory),
      board_(board),
      outlook_(*board.outlook()),
      rank_(board.rank()),
      service_{&directory.endpoint->reactor(),
               [this](const std::exception& cause) { note_fault(cause); }},
      switchboard_(service_, directory,
                   {[this](int peer) { suspect(peer); },
                    [this](int peer) {
                      mirrors_.note_activity(peer);
                      board_.doorbell().ring();
                      if (is_leaving_) leave_timer_.start({});
                    }}),
      mirrors_(service_, board, switchboard_),
      overlay_(service_, directory, *this),
      peers_(board.size()),
      assembly_{std::vector<Stance>(board.size()), std::vector<Fate>(board.size())},
      friend_timer_(service_, [this] { make_friends(); }),
      suspect_timer_(service_, [this] { judge_suspects(); }),
      roll_timer_(service_, [this] { check_roll(); }),
      leave_timer_(service_, [this] { check_leaving(); }),
      requests_(service_, outlook_.wake().descriptor().get(), [this] { serve_requests(); }) {
  told_.facts.presence = Presence::kJoined;
  friend_timer_.start({});
  outlook_.announce();  // It may have failed already.
  directory.endpoint->add(directory.communicator, *this);
}

Node::~Node() { directory_.endpoint->remove(directory_.communicator); }

Reply Node::judge(const bootstrap::Request& request) {
  const int peer = request.from;
  if (request.to != rank_ || peer < 0 || peer >= board_.size() || peer == rank_ ||
      request.purpose == Purpose::kMeeting || request.purpose > Purpose::kSends) {
    return Reply::kUnknown;
  }
  if (peers_[peer].loss) return Reply::kShunned;
  return request.purpose == Purpose::kControl ? Reply::kAdmitted : switchboard_.judge(request);
}

void Node::admit(const bootstrap::Request& request, os::Descriptor socket) {
  if (request.purpose == Purpose::kControl) return overlay_.admit(request.from, std::move(socket));
  switchboard_.admit(request, std::move(socket));
}

void Node::note_fault(const std::exception& cause) {
  const auto* error = dynamic_cast<const Error*>(&cause);
  outlook_.fault().publish(error != nullptr && !error->ranks().empty()
                               ? *error
                               : Error(RF_ERROR_SYSTEM,
                                       fmt::format("rank {} failed: {}", rank_, cause.what()),
                                       {rank_}));
  board_.raise_trouble_here();
}

void Node::on_connected(int peer) {
  if (peers_[peer].is_asked) overlay_.send(peer, encode(Signal::kQuestion));
  if (peers_[peer].is_friend) {
    brief(peer);
  } else if (is_leaving_) {
    overlay_.send(peer, peers_[rank_].news);
  }
}

void Node::on_frame(int peer, const Bytes& frame) {
  std::visit(
      [&]<typename Body>(const Body& body) {
        if constexpr (std::is_same_v<Body, Report>) {
          hear(peer, body, frame);
        } else {
          hear(peer, body);
        }
      },
      decode_notice(frame, board_.size()));
}

// Its last word is owed to ranks that stay, and may never reach one that is leaving too.
void Node::on_gone(int peer) {
  if (!is_leaving_) return;
  peers_[peer].is_leaving = true;
  friend_timer_.start({});
  leave_timer_.start({});
}

void Node::on_lost(int peer, Overlay::Verdict verdict) {
  hear(peer, Loss{peer, verdict == Overlay::Verdict::kDead ? Presence::kDead : Presence::kCutOff},
       verdict == Overlay::Verdict::kShunsThisRank);
  if (verdict != Overlay::Verdict::kHostIsSilent) return;
  const auto host_of = [&](int rank) { return directory_.seats[rank].address.with_port(0); };
  for (int rank = 0; rank < board_.size() && host_of(peer) != host_of(rank_); ++rank) {
    if (host_of(rank) == host_of(peer)) hear(peer, Loss{rank, Presence::kCutOff});
  }
}

void Node::hear(int peer, const Report& report, const Bytes& frame) {
  const Report::Facts& facts = report.facts;
  if (facts.rank == rank_) return;
  Peer& origin = peers_[facts.rank];
  if (facts.is_news == 0) {
    origin.is_asked = false;
  } else if (facts.serial > origin.news_serial) {
    origin.news_serial = facts.serial;
    origin.news = frame;
    pass_on(peer, frame);
  }
  if (facts.serial > origin.serial) adopt(report);
  // News may have overtaken it, and then says no less.
  if (facts.is_news == 0) mirrors_.note_answer(facts.rank);
}

void Node::adopt(const Report& report) {
  const Report::Facts& facts = report.facts;
  Peer& origin = peers_[facts.rank];
  origin.serial = facts.serial;
  origin.roll = facts.roll;
  origin.is_final |= report.is_final();
  assembly_.stances[facts.rank] = report.stance;
  if (facts.presence != Presence::kJoined) assembly_.fates[facts.rank] = Fate::kDead;
  mirrors_.show(report);
  if (facts.is_leaving != 0 && !std::exchange(origin.is_leaving, true)) {
    friend_timer_.start(is_leaving_ ? kLeavingPoll : kMourningTime);
  }
  board_.doorbell().ring();
  if (rolls_wanted_ != 0) roll_timer_.start({});
  if (is_leaving_) leave_timer_.start({});
}

void Node::hear(int peer, const Loss& loss, bool is_private) {
  Peer& lost = peers_[loss.rank];
  const bool is_cut_off = loss.presence == Presence::kCutOff;
  // Another rank's failure to reach this host says nothing of its ranks.
  if (loss.rank == rank_ || lost.is_leaving || lost.loss == Presence::kDead ||
      (is_cut_off && (lost.loss || (!board_.is_remote(loss.rank) && peer != loss.rank)))) {
    return;
  }
  lost.loss = loss.presence;
  lost.is_loss_private = is_private;
  Fate& fate = assembly_.fates[loss.rank];
  fate = std::max(fate, is_cut_off ? Fate::kCutOff : Fate::kDead);
  // The lines of the dead may still hold their last words.
  if (is_cut_off) overlay_.hang_up(loss.rank);
  if (!is_private) pass_on(peer, encode(loss));
  mirrors_.show(loss);
  board_.doorbell().ring();
  friend_timer_.start(is_leaving_ ? kLeavingPoll : kMourningTime);
  if (rolls_wanted_ != 0) roll_timer_.start({});
}

void Node::hear(int peer, RollCall roll) {
  if (roll.number <= roll_) return;
  roll_ = roll.number;
  roll_start_ = Clock::now();
  mirrors_.doubt_all();
  pass_on(peer, encode(roll));
  tell_all();
}

void Node::hear(int peer, Signal signal) {
  switch (signal) {
    case Signal::kQuestion:
      return answer(peer);
    case Signal::kBefriend:
      if (!std::exchange(peers_[peer].is_friend, true)) brief(peer);
      return;
    case Signal::kFarewell:
      return overlay_.send(peer, encode(Signal::kFarewellHeard));
    case Signal::kFarewellHeard:
      // Had it been leaving too, it would have said so before.
      is_farewell_heard_ |= !peers_[peer].is_leaving;
      if (is_leaving_) leave_timer_.start({});
  }
}

void Node::pass_on(int source, const Bytes& frame) {
  for (const int peer : overlay_.connected_peers()) {
    if (peer != source && peers_[peer].is_friend) overlay_.send(peer, frame);
  }
}

// Tells a new friend all the news so far.
void Node::brief(int peer) {
  peers_[peer].is_friend = true;
  overlay_.send(peer, encode(Signal::kBefriend));
  for (int rank = 0; rank < board_.size(); ++rank) {
    const Peer& other = peers_[rank];
    if (rank != peer && !other.news.empty()) overlay_.send(peer, other.news);
    if (other.loss && !other.is_loss_private) overlay_.send(peer, encode(Loss{rank, *other.loss}));
  }
  if (roll_ != 0) overlay_.send(peer, encode(RollCall{roll_}));
  if (is_leaving_) overlay_.send(peer, encode(Signal::kFarewell));
}

void Node::make_friends() {
  const int size = board_.size();
  for (int distance = 1; distance < size; distance *= 2) {
    int ahead = distance;
    while (ahead < size && !is_expected((rank_ + ahead) % size)) ++ahead;
    const int peer = (rank_ + ahead) % size;
    if (peer == rank_ || std::exchange(peers_[peer].is_friend, true)) continue;
    overlay_.is_connected(peer) ? brief(peer) : overlay_.call(peer);
  }
}

void Node::serve_requests() {
  outlook_.wake().clear();
  if (!is_leaving_ && leaves_as_.load() != Presence::kJoined) start_leaving();
  tell_changes();
  for (const int peer : outlook_.take_questions()) ask(peer);
  if (const uint64_t wanted = outlook_.rolls_wanted(); wanted != rolls_seen_) {
    rolls_wanted_ = rolls_seen_ = wanted;
    // At a failure most ranks want one, and can share it.
    if (roll_ == 0 || Clock::now() - roll_start_ > engine::kRollCallTime) {
      hear(rank_, RollCall{roll_ + 1});
    }
    check_roll();
  }
}

Report Node::make_report(size_t most_calls) {
  Report report = mirrors_.describe_self(most_calls);
  report.facts.serial = ++serial_;
  report.facts.roll = roll_;
  report.facts.is_leaving = is_leaving_ ? 1 : 0;
  if (is_leaving_ && report.facts.presence == Presence::kJoined) report.facts.presence = leaves_as_;
  report.stance = assembly_.stances[rank_];
  return report;
}

void Node::tell_changes() {
  const engine::RankRecord& own = board_.own();
  if ((own.is_gone() && told_.facts.presence == Presence::kJoined) ||
      (own.aborts.load() != 0) != (told_.facts.has_aborted != 0) ||
      own.failure.is_published() != told_.failure.has_value() ||
      own.is_full.load() != (told_.facts.is_full != 0) ||
      assembly_.stances[rank_] != told_.stance) {
    tell_all();
  }
}

void Node::tell_all() {
  const bool was_final = told_.is_final();
  told_ = make_report(kMostCallsInNews / board_.size());
  told_.facts.is_news = 1;
  for (int peer = 0; peer < board_.size() && told_.is_final(); ++peer) {
    if (const std::optional<Receipt> receipt = mirrors_.make_receipt(peer)) {
      told_.receipts.push_back(*receipt);
    }
    if (!was_final) switchboard_.stop_sending(peer);
  }
  peers_[rank_].news = encode(told_);
  for (const int peer : overlay_.connected_peers()) overlay_.send(peer, peers_[rank_].news);
}

void Node::answer(int peer) {
  tell_changes();
  Report report = make_report(engine::kCallHistory);
  if (const std::optional<Receipt> receipt = mirrors_.make_receipt(peer)) {
    report.receipts.push_back(*receipt);
  }
  overlay_.send(peer, encode(report));
}

// One question at a time, so that they do not pile up at a rank that is stopped.
void Node::ask(int peer) {
  if (!is_expected(peer) || std::exchange(peers_[peer].is_asked, true)) return;
  overlay_.send(peer, encode(Signal::kQuestion));
  overlay_.call(peer);
}

void Node::suspect(int peer) {
  if (peers_[peer].is_final || is_leaving_) return;
  ask(peer);
  suspects_.try_emplace(peer, Clock::now() + kExplanationTime);
  suspect_timer_.start(kExplanationTime);
}

// A link that has ended between two healthy ranks may have lost data, and so cannot be made anew.
void Node::judge_suspects() {
  const Clock::time_point now = Clock::now();
  for (const auto& [peer, due] : std::exchange(suspects_, {})) {
    if (due > now) {
      suspects_.emplace(peer, due);
      suspect_timer_.start(due - now);
    } else if (!peers_[peer].is_final && !told_.is_final()) {
      hear(peer, Loss{peer, Presence::kCutOff});
    }
  }
}

void Node::check_roll() {
  if (rolls_wanted_ == 0) return;
  bool is_complete = true;
  for (int rank = 0; rank < board_.size() && is_complete; ++rank) {
    is_complete = !board_.is_remote(rank) || !is_expected(rank) || peers_[rank].roll >= roll_;
  }
  const Duration left = engine::kRollCallTime - (Clock::now() - roll_start_);
  if (!is_complete && left > Duration(0)) return roll_timer_.start(left);
  outlook_.end_rolls(std::exchange(rolls_wanted_, 0));
}

void Node::begin_leaving(Presence presence) {
  Presence staying = Presence::kJoined;
  leaves_as_.compare_exchange_strong(staying, presence);
  outlook_.announce();
}

void Node::await_leaving(Duration limit) const {
  left_.await([&] { return has_left_.load(); }, limit);
}

void Node::start_leaving() {
  is_leaving_ = true;
  tell_all();
  for (int peer = 0; peer < board_.size(); ++peer) switchboard_.drain(peer, false);
  for (const int peer : overlay_.connected_peers()) {
    if (peers_[peer].is_friend) overlay_.send(peer, encode(Signal::kFarewell));
  }
  check_leaving();
}

void Node::check_leaving() {
  bool may_go = true;
  for (int peer = 0; peer < board_.size() && may_go; ++peer) {
    if (peer == rank_ || peers_[peer].loss) continue;
    may_go = (is_farewell_heard_ || peers_[peer].is_leaving) && switchboard_.is_settled(peer);
  }
  if (!may_go) return leave_timer_.start(kLeavingPoll);
  overlay_.flush();
  has_left_.store(true);
  left_.announce();
}

}  // namespace rf::network
