#include "bootstrap/meet.hpp"

#include "bootstrap/dial.hpp"
#include "bootstrap/terms.hpp"

namespace rf::bootstrap {
namespace {

using std::chrono::milliseconds;

constexpr Duration kLongestNap = milliseconds(50);
// The head start of each address over the next.
constexpr Duration kStagger = milliseconds(100);
constexpr Duration kResolveInterval = milliseconds(1000);
// For the last user of a port to let go, or to turn out to be a second number 0.
constexpr Duration kPortPatience = milliseconds(2000);
constexpr Duration kLastWordPatience = milliseconds(1000);

// A name may resolve to loopback on the very host that it names, so it says nothing of where to
// listen.
os::Address find_exact_address(const Venue& venue) {
  if (venue.is_standing()) return venue.addresses.size() == 1 ? venue.addresses[0] : os::Address();
  if (venue.host == "localhost") return os::Address::loopback().with_port(venue.port);
  return os::parse_address(venue.host).value_or(os::Address()).with_port(venue.port);
}

class Visit {
 public:
  Visit(const Venue& venue, const Caller& caller, std::unique_ptr<Rendezvous> own)
      : venue_(venue), caller_(caller), exact_(find_exact_address(venue)), own_(std::move(own)) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    const auto lock = reactor_->lock();
    dials_.clear();
    line_.reset();
  }

  Roster run() {
    try {
      while (!has_result()) take_turn();
    } catch (const Error& error) {
      // The others learn the reason, unless it concerns only this caller.
      if (error.status() == RF_ERROR_PEER_LOST) say_last_word(error);
      throw;
    }
    if (const auto* error = std::get_if<Error>(&*result_)) throw *error;
    Roster roster = std::get<Roster>(*std::move(result_));
    WireReader::check(std::ssize(roster.seats) == hello().size);
    for (Seat& seat : roster.seats) {
      if (seat.address.is_any()) seat.address = reached_.with_port(seat.address.port);
    }
    return roster;
  }

 private:
  [[nodiscard]] const Hello& hello() const { return caller_.application.hello; }
  [[nodiscard]] bool should_host() const { return hello().rank == 0 && !venue_.is_standing(); }
  [[nodiscard]] bool has_result() const {
    const auto lock = reactor_->lock();
    return result_.has_value();
  }

  void take_turn() {
    const uint64_t seen = changes_.load();
    if (should_host() && !own_) try_hosting();
    call_if_idle();
    apply_if_admitted();
    if (has_progress_.exchange(false)) waited_ = {};
    if (waited_.elapsed() >= caller_.timeout) return time_out();
    const Duration nap = caller_.before_waiting ? caller_.before_waiting() : kLongestNap;
    changed_.await([&] { return changes_.load() != seen; }, std::min(nap, kLongestNap));
  }

  void try_hosting() {
    if (const auto lock = reactor_->lock(); is_heard_) return;
    os::Opened opened = os::listen_tcp(exact_);
    // The address may be one that a gateway translates.
    if (opened.error == EADDRNOTAVAIL)
      opened = os::listen_tcp(os::Address().with_port(venue_.port));
    if (opened.socket) {
      own_ = std::make_unique<Rendezvous>(std::move(opened.socket), caller_.key, caller_.role,
                                          caller_.keepalive);
    } else if (opened.error != EADDRINUSE) {
      throw_system("listen at the rendezvous " + venue_.text(), opened.error);
    } else if (waited_.elapsed() >= std::min(kPortPatience, caller_.timeout / 2)) {
      throw Error(RF_ERROR_SYSTEM,
                  fmt::format("cannot listen at the rendezvous {}: port {} is in use by another "
                              "program or job; {}",
                              venue_.text(), venue_.port, venue_.advice));
    }
  }

  // A name is looked up again and again, since it may come into being or move while a job starts.
  void call_if_idle() {
    const bool has_name = exact_.is_any() && !venue_.is_standing();
    if (const auto lock = reactor_->lock(); line_ || admitted_ || (!has_name && !dials_.empty())) {
      return;
    }
    if (has_name && Clock::now() < next_lookup_) return;
    os::Resolution found{venue_.is_standing() ? venue_.addresses : std::vector{exact_}, {}};
    if (has_name) found = os::resolve(venue_.host, venue_.port);
    next_lookup_ = Clock::now() + kResolveInterval;

    const auto lock = reactor_->lock();
    if (found.addresses.empty()) obstacle_ = "its name does not resolve: " + found.failure;
    if (admitted_ || (found.addresses == targets_ && !dials_.empty())) return;
    targets_ = found.addresses;
    dials_.clear();
    for (size_t index = 0; index < targets_.size(); ++index) {
      dials_.push_back(std::make_unique<Dial>(
          service_,
          Dial::Target{targets_[index], caller_.key, {.ticket = venue_.ticket}, caller_.keepalive},
          [this, index](Dial::Outcome outcome) { hear_outcome(index, std::move(outcome)); },
          kStagger * index));
    }
  }

  void hear_outcome(size_t index, Dial::Outcome outcome) {
    if (!outcome.is_admitted()) {
      obstacle_ = outcome.describe();
      // A standing rendezvous was open before anybody knew of it.
      if (outcome.result == Dial::Result::kRefused && venue_.is_standing() && !exact_.is_any()) {
        return finish(lost_rendezvous_error());
      }
      return dials_[index]->try_again();
    }
    admitted_ = std::move(outcome.socket);
    reached_ = targets_[index];
    dials_.clear();
    note_change();
  }

  void apply_if_admitted() {
    auto lock = reactor_->lock();
    os::Descriptor socket = std::move(admitted_);
    if (!socket) return;
    const os::Address reached = reached_;
    lock.unlock();
    if (!application_) {
      application_ = caller_.application;
      const os::Address route = os::local_address(socket).with_port(0);
      const bool is_here = route.is_loopback() || route == reached.with_port(0);
      if (caller_.listen) {
        application_->card.address =
            caller_.listen(is_here && exact_.is_any() ? os::Address() : route);
      }
    }
    lock.lock();
    obstacle_ = "it does not answer";
    line_.emplace(service_, std::move(socket), caller_.keepalive,
                  Line::Handlers{[this](const Bytes& frame) { hear(decode_remark(frame)); },
                                 [this](Line::End) { hear_end(); }});
    line_->send(encode(*application_));
  }

  void hear(Remark remark) {
    is_heard_ = true;
    if (std::holds_alternative<Progress>(remark)) return has_progress_.store(true);
    WireReader::check(std::holds_alternative<Error>(remark) ||
                      std::holds_alternative<Roster>(remark));
    finish(std::move(remark));
  }

  void hear_end() {
    line_.reset();
    // Otherwise that was the rendezvous of the creation before.
    if (is_heard_) finish(lost_rendezvous_error());
    note_change();
  }

  [[nodiscard]] Error lost_rendezvous_error() const {
    if (!venue_.is_standing()) return loss_error({0}, caller_.role);
    return {
        RF_ERROR_PEER_LOST,
        fmt::format("the process that made the id, and held the rendezvous at {}, has exited or "
                    "is cut off",
                    venue_.text())};
  }

  // Only the rendezvous knows who is missing.
  void time_out() {
    if (say_last_word(Impatience{caller_.timeout.count()})) return;
    const auto lock = reactor_->lock();
    const std::string where = fmt::format(" at {}: {}", venue_.text(), obstacle_);
    if (!venue_.is_standing() && !own_) {
      return finish(absence_error(hello().rank, caller_.timeout, {0}, caller_.role, where));
    }
    finish(Error(
        RF_ERROR_TIMEOUT,
        fmt::format("timed out after {:g} s waiting for the rendezvous{}{}",
                    to_seconds(caller_.timeout), where,
                    own_ ? "; it is held here, so that address must lead to this host" : "")));
  }

  // Says whether a result has followed.
  bool say_last_word(const Remark& remark) {
    if (const auto lock = reactor_->lock(); line_) {
      line_->send(encode(remark));
    } else {
      return result_.has_value();
    }
    return changed_.await([&] { return has_result(); }, kLastWordPatience);
  }

  void finish(Remark result) {
    if (!result_) result_ = std::move(result);
    dials_.clear();
    line_.reset();
    note_change();
  }

  void note_change() {
    ++changes_;
    changed_.announce();
  }

  const Venue& venue_;
  const Caller& caller_;
  const os::Address exact_;  // Any address if the venue has no single one.
  std::shared_ptr<os::Reactor> reactor_ = os::Reactor::get();
  std::unique_ptr<Rendezvous> own_;
  Stopwatch waited_;
  Clock::time_point next_lookup_;
  std::optional<Application> application_;

  os::Event changed_;
  std::atomic<uint64_t> changes_ = 0;
  std::atomic<bool> has_progress_ = false;

  // The rest is under the reactor's lock.
  os::Service service_{reactor_.get(), [this](const std::exception& cause) {
                         finish(Error(RF_ERROR_SYSTEM, cause.what()));
                       }};
  std::vector<os::Address> targets_;
  std::vector<std::unique_ptr<Dial>> dials_;
  std::string obstacle_ = "it does not answer";
  os::Descriptor admitted_;
  os::Address reached_;
  std::optional<Line> line_;
  bool is_heard_ = false;  // The rendezvous has taken the application.
  std::optional<Remark> result_;
};

}  // namespace

Roster meet(const Venue& venue, const Caller& caller, std::unique_ptr<Rendezvous> own) {
  return Visit(venue, caller, std::move(own)).run();
}

}  // namespace rf::bootstrap
