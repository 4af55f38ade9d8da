#include "bootstrap/store.hpp"

#include <algorithm>
#include <thread>

#include "base/wire.hpp"
#include "bootstrap/rendezvous.hpp"
#include "bootstrap/secret.hpp"
#include "bootstrap/terms.hpp"
#include "os/identity.hpp"

namespace rf::bootstrap {
namespace {

constexpr const char* kRoundKey = "rankfold/round";
constexpr const char* kPlanKey = "rankfold/plan";
constexpr size_t kLongestValue = 32 * kKiB;
// One server may have to answer a thousand ranks.
constexpr Duration kLongestPollGap = std::chrono::milliseconds(200);

struct StoreCard {
  uint64_t round;
  uint64_t nonce;
  Digest proof;  // Of having the same RANKFOLD_SECRET, or none.
  Digest host;
};

std::string card_key(int rank) { return fmt::format("rankfold/card/{}", rank); }

class StoreMeeting {
 public:
  StoreMeeting(const rf_store& store, Place place, const Settings& settings,
               const NextNap& next_nap)
      : store_(store), place_(place), settings_(settings), next_nap_(next_nap) {}

  LaunchEnvironment lead() {
    round_ = nonce_;
    set(kRoundKey, WireWriter().put(round_));
    const StoreCard own = make_card();
    std::vector<uint64_t> nonces{nonce_};
    std::vector<int> dissenters;
    bool is_on_one_host = true;
    for (int rank = 1; rank < place_.size; ++rank) {
      std::optional<StoreCard> card;
      poll_until([&] { return (card = find_card(rank)).has_value(); });
      nonces.push_back(card->nonce);
      if (card->proof != own.proof) dissenters.push_back(rank);
      is_on_one_host &= card->host == own.host;
    }
    Invitation invitation{};
    fill_random(invitation.secret);
    if (!is_on_one_host && dissenters.empty()) invitation = invite(address_to_listen_at(settings_));
    WireWriter plan;
    toggle_mask(invitation).write(plan.put_list(nonces).put_list(dissenters));
    set(kPlanKey, plan);
    return conclude(invitation, dissenters);
  }

  LaunchEnvironment follow() {
    std::optional<LaunchEnvironment> environment;
    poll_until([&] {
      const std::optional round = get_as<uint64_t>(kRoundKey);
      if (round && std::exchange(round_, *round) != *round) {
        set(card_key(place_.rank), WireWriter().put(make_card()));
      }
      return (environment = find_plan()).has_value();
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

  [[nodiscard]] StoreCard make_card() const {
    return {round_, nonce_, secret_.sign(fmt::format("card {}", round_)),
            secret_.sign(fmt::format("host {} {}", round_, os::network_identity()))};
  }

  std::optional<StoreCard> find_card(int rank) {
    const std::optional card = get_as<StoreCard>(card_key(rank));
    return card && card->round == round_ ? card : std::nullopt;
  }

  std::optional<LaunchEnvironment> find_plan() {
    const std::span value = get(kPlanKey);
    if (value.empty()) return std::nullopt;
    WireReader plan(value);
    const auto nonces = plan.get_list<std::vector<uint64_t>>();
    if (place_.rank >= std::ssize(nonces) || nonces[place_.rank] != nonce_) return std::nullopt;
    const auto dissenters = plan.get_list<std::vector<int>>();
    WireReader::check(dissenters.size() < nonces.size());
    return conclude(toggle_mask(Invitation::read(plan)), dissenters);
  }

  // Hides the job's secret from those who can read the store but lack RANKFOLD_SECRET.
  [[nodiscard]] Invitation toggle_mask(Invitation invitation) const {
    const Digest mask = secret_.sign(fmt::format("mask {}", round_));
    std::ranges::transform(invitation.secret, mask, invitation.secret.begin(), std::bit_xor());
    return invitation;
  }

  static LaunchEnvironment conclude(const Invitation& invitation, std::vector<int> dissenters) {
    if (!dissenters.empty()) {
      const std::string message = fmt::format("ranks disagree on {}: rank 0 differs from {}",
                                              kSecretVariable, describe_ranks(dissenters));
      dissenters.insert(dissenters.begin(), 0);
      throw Error(RF_ERROR_MISMATCH, message, dissenters);
    }
    if (!invitation.venue.is_standing()) return {JobKey(invitation.secret)};
    return {JobKey(invitation.secret), invitation.venue};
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

  static JobKey read_secret() {
    const std::string secret = read_secret_variable();
    return JobKey(std::as_bytes(std::span(secret)));
  }

  const rf_store& store_;
  Place place_;
  const Settings& settings_;
  const NextNap& next_nap_;
  JobKey secret_ = read_secret();
  uint64_t nonce_ = random_word();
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
