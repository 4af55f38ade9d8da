#include "network/mirrors.hpp"

#include "engine/call_log.hpp"

namespace rf::network {
namespace {

using engine::kCallHistory;
using engine::Presence;
using transport::Lane;

// How long the data of a rank that has failed or died may hold back that news.
constexpr Duration kDataTime = std::chrono::milliseconds(200);

}  // namespace

Mirrors::Mirrors(const os::Service& service, const engine::Board& board, Switchboard& switchboard)
    : board_(board),
      outlook_(*board.outlook()),
      switchboard_(switchboard),
      timer_(service, [this] { publish_due(); }) {}

Report Mirrors::describe_self(size_t most_calls) const {
  const engine::RankRecord& own = board_.own();
  Report report;
  Report::Facts& facts = report.facts;
  facts.rank = board_.rank();
  // These come first, so that the rest is final if they say so.
  facts.presence = own.presence.load();
  facts.has_aborted = own.aborts.load() != 0 ? 1 : 0;
  report.failure = own.failure.read();
  facts.is_full = own.is_full.load() ? 1 : 0;
  facts.idle = std::max<Duration::rep>(0, coarse_now().count() - own.heartbeat.load());
  // The rank may run on meanwhile, and overwrite its history.
  do {
    const uint64_t common = engine::last_common_call(own);
    facts.completed = own.completed.load();
    facts.entered = own.entered.load();
    const uint64_t wanted = std::max<uint64_t>(most_calls, facts.entered - facts.completed + 1);
    const uint64_t count = std::min({facts.entered + 1 - std::max<uint64_t>(common, 1), wanted,
                                     uint64_t{kCallHistory - engine::kCheckpointCalls}});
    report.calls.clear();
    for (uint64_t call = facts.entered + 1 - count; call <= facts.entered; ++call) {
      const engine::CallRecord& past = own.history[call % kCallHistory];
      report.calls.push_back({past.count, past.kind, past.checksum, past.digest});
    }
  } while (own.entered.load() - facts.entered + report.calls.size() >= kCallHistory);
  return report;
}

std::optional<Receipt> Mirrors::make_receipt(int sender) const {
  // In this order, since a message is on the board before it has left the transport.
  const uint32_t count = switchboard_.links().at(sender, Lane::kPointToPoint).released();
  if (count == 0 || board_.own().holds_early[sender].load()) return std::nullopt;
  return Receipt{sender, count};
}

void Mirrors::show(const Report& report) {
  const Report::Facts& facts = report.facts;
  if (!board_.is_remote(facts.rank)) return;
  engine::Mirror& mirror = outlook_.mirror(facts.rank);
  engine::RankRecord& record = mirror.record;
  const uint64_t first = facts.entered + 1 - report.calls.size();
  for (size_t index = 0; index < report.calls.size(); ++index) {
    engine::CallRecord& past = record.history[(first + index) % kCallHistory];
    past.count = report.calls[index].count;
    past.kind = report.calls[index].kind;
    past.checksum = report.calls[index].checksum;
    past.digest = report.calls[index].digest;
  }
  if (first > record.entered.load() + 1) mirror.first_known = first;
  record.entered = facts.entered;
  record.completed = facts.completed;
  record.heartbeat = coarse_now().count() - facts.idle;
  record.is_full = facts.is_full != 0;
  mirror.is_current = true;
  for (const Receipt& receipt : report.receipts) {
    if (receipt.sender != board_.rank()) continue;
    switchboard_.links().at(facts.rank, Lane::kPointToPoint).note_receipt(receipt.count);
  }
  if (report.is_final()) {
    const bool is_orderly = !report.failure && facts.has_aborted == 0;
    await_data(facts.rank, {facts.presence, facts.has_aborted != 0, false, report.failure},
               is_orderly ? kForever : kDataTime);
  }
  outlook_.note_change();
}

void Mirrors::note_answer(int rank) {
  ++outlook_.mirror(rank).answers;
  outlook_.note_change();
}

void Mirrors::show(const Loss& loss) {
  if (!board_.is_remote(loss.rank)) return;
  Ending ending = endings_.contains(loss.rank) ? endings_[loss.rank] : Ending();
  // A rank that has finalized is no more gone for having died since.
  if (ending.presence != Presence::kDeparted &&
      board_.record(loss.rank).presence.load() != Presence::kDeparted) {
    ending.presence = loss.presence;
    ending.is_wordless = true;
  }
  await_data(loss.rank, std::move(ending),
             loss.presence == Presence::kCutOff ? Duration() : kDataTime);
}

void Mirrors::note_activity(int rank) {
  if (endings_.contains(rank) && switchboard_.is_drained(rank)) publish(rank);
}

void Mirrors::doubt_all() {
  for (int rank = 0; rank < board_.size(); ++rank) {
    if (!board_.record(rank).is_gone() && !endings_.contains(rank)) {
      outlook_.mirror(rank).is_current = false;
    }
  }
}

void Mirrors::await_data(int rank, Ending ending, Duration limit) {
  Ending& pending = endings_[rank];
  ending.due = pending.due;
  if (ending.presence == Presence::kJoined) {
    ending.presence = pending.presence;
    ending.is_wordless = pending.is_wordless;
  }
  pending = std::move(ending);
  if (limit != kForever) {
    pending.due = std::min(pending.due, Clock::now() + limit);
    timer_.start(limit);
  }
  switchboard_.drain(rank);
  note_activity(rank);
}

void Mirrors::publish_due() {
  const Clock::time_point now = Clock::now();
  std::vector<int> due;
  for (const auto& [rank, ending] : endings_) {
    if (ending.due <= now) {
      due.push_back(rank);
    } else if (ending.due != Clock::time_point::max()) {
      timer_.start(ending.due - now);
    }
  }
  for (const int rank : due) publish(rank);
}

void Mirrors::publish(int rank) {
  const Ending ending = std::move(endings_.extract(rank).mapped());
  engine::Mirror& mirror = outlook_.mirror(rank);
  if (ending.is_wordless) mirror.is_current = false;
  if (ending.presence != Presence::kJoined) {
    mirror.excused_through = ending.is_wordless ? board_.own().entered.load() : 0;
  }
  if (ending.failure) mirror.record.failure.publish(*ending.failure);
  if (ending.has_aborted) mirror.record.aborts = 1;
  if (ending.presence != Presence::kJoined) mirror.record.presence = ending.presence;
  // The end of the stream tells a rank that is leaving that it need not wait for this one.
  switchboard_.stop_sending(rank);
  board_.raise_trouble_here();
  outlook_.note_change();
}

}  // namespace rf::network
