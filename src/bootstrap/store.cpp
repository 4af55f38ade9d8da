#include "bootstrap/store.hpp"

#include <algorithm>
#include <thread>

#include "bootstrap/introduction.hpp"
#include "bootstrap/terms.hpp"

namespace rf::bootstrap {
namespace {

constexpr const char* kRoundKey = "rankfold/round";
constexpr const char* kPlanKey = "rankfold/plan";
constexpr size_t kLongestValue = 32 * kKiB;
// One server may have to answer a thousand ranks.
constexpr Duration kLongestPollGap = std::chrono::milliseconds(200);

using Card = Introduction::Card;

struct Answer {
  uint64_t round;
  Card card;
};

std::string card_key(int rank) { return fmt::format("rankfold/card/{}", rank); }

class StoreMeeting {
 public:
  StoreMeeting(const rf_store& store, Place place, const Settings& settings,
               const NextNap& next_nap)
      : store_(store), place_(place), settings_(settings), next_nap_(next_nap) {}

  LaunchEnvironment lead() {
    round_ = own_.nonce;
    set(kRoundKey, WireWriter().put(round_));
    std::vector cards{own_};
    std::vector nonces{own_.nonce};
    for (int rank = 1; rank < place_.size; ++rank) {
      std::optional<Card> card;
      poll_until([&] { return (card = find_card(rank)).has_value(); });
      nonces.push_back(cards.emplace_back(*card).nonce);
    }
    const std::vector<int> dissenters = introduction_.find_dissenters(cards);
    WireWriter plan;
    plan.put_list(nonces).put_list(dissenters);
    if (dissenters.empty()) introduction_.make_invitation(cards, settings_).write(plan);
    set(kPlanKey, plan);
    return *read_plan(plan.bytes());
  }

  LaunchEnvironment follow() {
    std::optional<LaunchEnvironment> environment;
    poll_until([&] {
      const std::optional round = get_as<uint64_t>(kRoundKey);
      if (round && std::exchange(round_, *round) != *round) {
        set(card_key(place_.rank), WireWriter().put(Answer{round_, own_}));
      }
      return (environment = read_plan(get(kPlanKey))).has_value();
    });
    return *environment;
  }

 private:
  void set(const std::string& key, const WireWriter& value) const {
    const Bytes& bytes = value.bytes();
    check(store_.set(store_.context, key.c_str(), bytes.data(), bytes.size()), "set", key);
  }

  // Empty if it has no value, or one that is too long to be ours. Lasts until the next.
  std::span<const std::byte> get(const std::string& key) {
    size_t bytes = 0;
    check(store_.get(store_.context, key.c_str(), room_.data(), room_.size(), &bytes), "get", key);
    return {room_.data(), bytes <= room_.size() ? bytes : 0};
  }

  template <typename T>
  std::optional<T> get_as(const std::string& key) {
    const std::span value = get(key);
    return value.size() == sizeof(T) ? std::optional(WireReader(value).get<T>()) : std::nullopt;
  }

  static void check(int result, const char* action, const std::string& key) {
    if (result == 0) return;
    throw Error(RF_ERROR_SYSTEM, fmt::format("the store failed to {} the key {}", action, key));
  }

  std::optional<Card> find_card(int rank) {
    const std::optional answer = get_as<Answer>(card_key(rank));
    return answer && answer->round == round_ ? std::optional(answer->card) : std::nullopt;
  }

  // Empty unless it is meant for this rank.
  [[nodiscard]] std::optional<LaunchEnvironment> read_plan(std::span<const std::byte> value) const {
    if (value.empty()) return std::nullopt;
    WireReader plan(value);
    const auto nonces = plan.get_list<std::vector<uint64_t>>();
    if (place_.rank >= std::ssize(nonces) || nonces[place_.rank] != own_.nonce) return std::nullopt;
    refuse_dissenters(0, plan.get_list<std::vector<int>>());
    return introduction_.accept(Invitation::read(plan), nonces.front());
  }

  template <typename Condition>
  void poll_until(const Condition& holds) {
    for (Stopwatch waited; !holds();) {
      const Duration next_poll = waited.elapsed() + std::min(waited.elapsed() / 8, kLongestPollGap);
      do {
        const std::optional nap = next_nap_();
        if (!nap && holds()) return;
        if (!nap) throw_absence();
        std::this_thread::sleep_for(*nap);
      } while (waited.elapsed() < next_poll);
    }
  }

  [[noreturn]] void throw_absence() {
    std::vector<int> absent;
    for (int rank = 1; rank < place_.size && round_ != 0; ++rank) {
      if (!find_card(rank)) absent.push_back(rank);
    }
    // Then there is no round, or it is that of an earlier attempt.
    if (absent.empty()) absent.push_back(0);
    throw absence_error(place_.rank, settings_.timeout, absent, Role::kRank, " through the store");
  }

  const rf_store& store_;
  Place place_;
  const Settings& settings_;
  const NextNap& next_nap_;
  Introduction introduction_;
  Card own_ = introduction_.own_card();
  uint64_t round_ = 0;
  Bytes room_ = Bytes(kLongestValue);
};

}  // namespace

LaunchEnvironment meet_at_store(const rf_store& store, Place place, const Settings& settings,
                                const NextNap& next_nap) {
  StoreMeeting meeting(store, place, settings, next_nap);
  return place.rank == 0 ? meeting.lead() : meeting.follow();
}

}  // namespace rf::bootstrap
