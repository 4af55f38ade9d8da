#include "bootstrap/meeting.hpp"

#include <algorithm>

#include "bootstrap/terms.hpp"

namespace rf::bootstrap {
namespace {

constexpr Duration kLingerTime = std::chrono::seconds(1);
constexpr Duration kReportDelay = std::chrono::milliseconds(50);

}  // namespace

Meeting::Meeting(const os::Service& service, Role role, bool repeats, Duration keepalive,
                 std::function<void()> on_change)
    : service_(service),
      role_(role),
      repeats_(repeats),
      keepalive_(keepalive),
      on_change_(std::move(on_change)),
      lingerer_(service, [this] { end_round(); }),
      reporter_(service, [this] { tell_all(Progress()); }) {}

void Meeting::admit(os::Descriptor socket) {
  const auto guest = guests_.emplace(guests_.end());
  guest->line.emplace(
      service_, std::move(socket), keepalive_,
      Line::Handlers{[this, guest](const Bytes& frame) { hear(*guest, decode_remark(frame)); },
                     [this, guest](Line::End) { lose(guest); }});
}

bool Meeting::is_flushed() const {
  return std::ranges::all_of(
      guests_, [](const Guest& guest) { return !guest.line || guest.line->is_flushed(); });
}

void Meeting::hear(Guest& guest, const Remark& remark) {
  if (const auto* application = std::get_if<Application>(&remark)) {
    WireReader::check(!std::exchange(guest.has_applied, true));
    // One that is early for the next creation calls again when this rendezvous closes.
    if (!is_over_) consider(guest, *application);
  } else if (!guest.application) {
    return;  // It already has its result.
  } else if (const auto* impatience = std::get_if<Impatience>(&remark)) {
    fail(absence_error(guest.application->hello.rank, Duration(impatience->timeout), find_absent(),
                       role_));
  } else {
    WireReader::check(std::holds_alternative<Error>(remark));
    fail(std::get<Error>(remark));
  }
}

void Meeting::consider(Guest& guest, const Application& application) {
  const Hello& hello = application.hello;
  guest.application = application;
  ++heard_;
  expected_ = std::max(expected_, hello.size);
  if (!refusal_) {
    refusal_ = find_objection(hello);
    if (!refusal_ && std::cmp_less(hello.rank, is_present_.size()) && is_present_[hello.rank]) {
      refusal_ = duplicate_error(hello.rank, role_);
      ++expected_;
    }
  }
  if (refusal_) {
    lingerer_.start(kLingerTime);
    conclude(*refusal_);
    if (heard_ >= expected_) end_round();
    return;
  }
  if (!reference_ || hello.rank < reference_->rank) reference_ = hello;
  is_present_.resize(hello.size);
  is_present_[hello.rank] = true;
  if (heard_ < hello.size) {
    guest.line->send(encode(Progress()));
    // A large job reports less often, since each report goes to all.
    return reporter_.start(kReportDelay + std::chrono::milliseconds(hello.size));
  }
  std::vector<Card> cards(hello.size);
  for (const Guest& each : guests_) {
    if (each.application) cards[each.application->hello.rank] = each.application->card;
  }
  conclude(make_roster(cards));
  end_round();
}

std::optional<Error> Meeting::find_objection(const Hello& hello) const {
  if (hello.version != kVersion) {
    // Rank 0 usually holds the rendezvous, and may not have applied yet.
    return find_disagreement(reference_.value_or(Hello{kVersion, 0, hello.size}), hello, role_);
  }
  if (!reference_) return std::nullopt;
  return hello.rank < reference_->rank && reference_->rank < hello.size
             ? find_disagreement(hello, *reference_, role_)
             : find_disagreement(*reference_, hello, role_);
}

void Meeting::lose(Guests::iterator guest) {
  const std::optional<Application> application = guest->application;
  guests_.erase(guest);
  if (application) fail(loss_error({application->hello.rank}, role_));
  on_change_();
}

void Meeting::fail(const Error& error) {
  if (refusal_ || is_over_) return;
  conclude(error);
  end_round();
}

std::vector<int> Meeting::find_absent() const {
  std::vector<int> absent;
  for (int rank = 0; std::cmp_less(rank, is_present_.size()); ++rank) {
    if (!is_present_[rank]) absent.push_back(rank);
  }
  return absent;
}

void Meeting::tell_all(const Remark& remark) {
  const Bytes frame = encode(remark);
  for (Guest& guest : guests_) {
    if (guest.application) guest.line->send(frame);
  }
}

void Meeting::conclude(const Remark& result) {
  tell_all(result);
  for (Guest& guest : guests_) guest.application.reset();
}

void Meeting::end_round() {
  is_over_ = !repeats_;
  reference_.reset();
  is_present_.clear();
  heard_ = expected_ = 0;
  refusal_.reset();
  lingerer_.cancel();
  reporter_.cancel();
  on_change_();
}

}  // namespace rf::bootstrap
