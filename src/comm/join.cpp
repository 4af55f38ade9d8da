#include "comm/join.hpp"

#include <thread>

#include "bootstrap/gate.hpp"
#include "bootstrap/knock.hpp"
#include "bootstrap/terms.hpp"

namespace rf::comm {
namespace {

using bootstrap::Hello;
using bootstrap::loss_error;
using bootstrap::Verdict;
using engine::Presence;

// How long rank 0 stays, after a disagreement, to tell the ranks that have yet to arrive.
constexpr Duration kLingerTime = std::chrono::seconds(1);

Hello make_hello(const JoinRequest& request) {
  return bootstrap::make_hello(request.rank, request.size, request.settings);
}

// The waiting that both sides do, and its ways out.
class Vigil {
 public:
  explicit Vigil(const JoinRequest& request)
      : request_(request), patience_(request.settings.timeout, request.on_wait, request.rank) {}

  // board is null until this rank has been admitted.
  Duration next_nap(const engine::Board* board) {
    if (const size_t absent = find_absent(board).size(); absent != 0 && absent < fewest_absent_) {
      fewest_absent_ = absent;
      last_search_ -= patience_.elapsed();
      patience_.renew();
    }
    const bool late = patience_.has_run_out();
    if (late || patience_.elapsed() - last_search_ > search_interval(request_)) {
      last_search_ = patience_.elapsed();
      throw_if_any_lost(request_, board);
    }
    if (late) throw timeout_error(board);
    return patience_.next_nap();
  }

 private:
  [[nodiscard]] std::vector<int> find_absent(const engine::Board* board) const {
    std::vector<int> absent;
    for (int rank = 0; board != nullptr && rank < request_.size; ++rank) {
      if (board->record(rank).presence.load() == Presence::kAbsent) absent.push_back(rank);
    }
    return absent;
  }

  [[nodiscard]] Error timeout_error(const engine::Board* board) const {
    std::vector<int> absent = find_absent(board);
    if (absent.empty()) absent = {0};
    return bootstrap::absence_error(request_.rank, request_.settings.timeout, absent);
  }

  const JoinRequest& request_;
  engine::Patience patience_;
  Duration last_search_{};
  size_t fewest_absent_ = SIZE_MAX;
};

class Host {
 public:
  Host(const JoinRequest& request, bootstrap::Gate gate)
      : request_(request),
        gate_(std::move(gate)),
        memory_(os::create_shared_memory(Membership::shared_bytes(request.size))),
        admitted_(request.size),
        expected_guests_(request.size - 1) {
    admitted_[0] = true;
  }

  std::unique_ptr<Membership> run(Vigil& vigil, uint16_t port) {
    auto membership = std::make_unique<Membership>(memory_, memory_id_, 0, request_.size);
    membership->set_port(port);
    try {
      admit_all(*membership, vigil);
      // A rank may create its next communicator under the same key as soon as this one is formed.
      gate_.reset();
      membership->declare_formed();
    } catch (const Error& error) {
      membership->declare_failed(error);
      if (refusal_) linger();
    }
    (void)membership->is_formed();
    return membership;
  }

 private:
  void admit_all(const Membership& membership, Vigil& vigil) {
    const engine::Board& board = membership.board();
    for (int joined = 1; joined < request_.size && !membership.is_formed();) {
      for (const int rank : serve(vigil.next_nap(&board))) {
        if (board.record(rank).presence.load() == Presence::kAbsent) throw loss_error({rank});
        ++joined;
      }
      if (refusal_) throw Error(*refusal_);
    }
  }

  void linger() {
    Stopwatch stopwatch;
    while (guests_heard_ < expected_guests_ && stopwatch.elapsed() < kLingerTime) {
      serve(kLingerTime / 20);
    }
  }

  std::vector<int> serve(Duration limit) {
    return gate_.value().serve(limit, [this](const Hello& hello) { return judge(hello); }, memory_);
  }

  Verdict judge(const Hello& hello) {
    ++guests_heard_;
    expected_guests_ = std::max(expected_guests_, hello.size - 1);
    if (!refusal_) refusal_ = bootstrap::find_disagreement(make_hello(request_), hello);
    if (!refusal_ && admitted_[hello.rank]) {
      ++expected_guests_;
      refusal_ = bootstrap::duplicate_error(hello.rank);
    }
    if (!refusal_) {
      admitted_[hello.rank] = true;
      return {RF_OK, -1, memory_id_, {}};
    }
    Verdict verdict{
        refusal_->status(), refusal_->ranks().empty() ? -1 : refusal_->ranks()[0], 0, {}};
    std::string_view(refusal_->what()).copy(verdict.message.data(), verdict.message.size() - 1);
    return verdict;
  }

  const JoinRequest& request_;
  std::optional<bootstrap::Gate> gate_;
  os::Descriptor memory_;
  uint64_t memory_id_ = bootstrap::random_word();
  std::vector<bool> admitted_;
  int expected_guests_;
  int guests_heard_ = 0;
  std::optional<Error> refusal_;
};

std::unique_ptr<Membership> enter_as_guest(const JoinRequest& request,
                                           bootstrap::Admission admission, Vigil& vigil) {
  auto membership = std::make_unique<Membership>(admission.memory, admission.memory_id,
                                                 request.rank, request.size);
  admission = {};
  os::Doorbell& doorbell = membership->board().doorbell();
  try {
    for (doorbell.arm(); !membership->is_formed(); doorbell.arm()) {
      doorbell.sleep(vigil.next_nap(&membership->board()));
    }
  } catch (const Error& error) {
    membership->declare_failed(error);
  }
  doorbell.disarm();
  (void)membership->is_formed();
  return membership;
}

}  // namespace

void throw_if_any_lost(const JoinRequest& request, const engine::Board* board) {
  if (board != nullptr) board->find_the_dead_if_due(coarse_now());
  std::vector<int> lost;
  for (int rank = 0; rank < request.size; ++rank) {
    if (rank == request.rank) continue;
    if ((board != nullptr && board->record(rank).is_gone()) ||
        (request.is_gone && request.is_gone(rank))) {
      lost.push_back(rank);
    }
  }
  if (!lost.empty()) throw loss_error(lost);
}

std::unique_ptr<Membership> join(const JoinRequest& request, uint16_t port) {
  if (request.size == 1) return std::make_unique<Membership>();
  Vigil vigil(request);
  const auto next_nap = [&] { return vigil.next_nap(nullptr); };
  while (true) {
    if (request.rank == 0) {
      if (auto gate = bootstrap::Gate::open(request.key)) {
        return Host(request, *std::move(gate)).run(vigil, port);
      }
    }
    // A second rank 0 knocks too, so that both learn of each other.
    if (auto admission = bootstrap::knock(request.key, make_hello(request), next_nap)) {
      return enter_as_guest(request, *std::move(admission), vigil);
    }
    std::this_thread::sleep_for(next_nap());
  }
}

}  // namespace rf::comm
