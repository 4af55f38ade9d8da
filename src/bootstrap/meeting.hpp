// One job's table at a rendezvous: it collects applications, and hands out the roster or an error.
#pragma once

#include <list>

#include "bootstrap/line.hpp"
#include "bootstrap/roster.hpp"

namespace rf::bootstrap {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Meeting {
 public:
  // With repeats, each result is followed by a new round. on_change must not destroy the meeting.
  Meeting(const os::Service& service, Role role, bool repeats, Duration keepalive,
          std::function<void()> on_change);

  void admit(os::Descriptor socket);
  // Ends the round under way.
  void fail(const Error& error);

  // It has come to a result, and expects nobody else.
  [[nodiscard]] bool is_over() const { return is_over_; }
  [[nodiscard]] bool is_flushed() const;
  [[nodiscard]] bool is_deserted() const { return guests_.empty() && !refusal_; }

 private:
  struct Guest {
    std::optional<Line> line;
    std::optional<Application> application;  // While it waits.
    bool has_applied = false;
  };
  using Guests = std::list<Guest>;

  void hear(Guest& guest, const Remark& remark);
  void consider(Guest& guest, const Application& application);
  void lose(Guests::iterator guest);
  [[nodiscard]] std::optional<Error> find_objection(const Hello& hello) const;
  [[nodiscard]] std::vector<int> find_absent() const;
  void tell_all(const Remark& remark);
  void conclude(const Remark& result);
  void end_round();

  os::Service service_;
  Role role_;
  bool repeats_;
  Duration keepalive_;
  std::function<void()> on_change_;
  Guests guests_;
  bool is_over_ = false;

  // Of the round under way.
  std::optional<Hello> reference_;  // Of the lowest rank so far.
  std::vector<bool> is_present_;
  int heard_ = 0;
  int expected_ = 0;
  std::optional<Error> refusal_;  // Kept a while for those who have yet to arrive.
  os::Timer lingerer_;
  os::Timer reporter_;
};

}  // namespace rf::bootstrap
