// A launcher's name service, as a courier. Unlike a barrier it leaves nothing pending when a rank
// gives up, so it can share a connection with MPI.
#pragma once

#include "bootstrap/launchers/launcher.hpp"

namespace rf::bootstrap {

struct NoticeBoard {
  std::function<void(const std::string& name, const std::string& text, const BeforeWaiting&)> post;
  // Does not wait for the name to be posted.
  std::function<std::optional<std::string>(const std::string& name, const BeforeWaiting&)> find;
};

[[nodiscard]] Courier make_courier(NoticeBoard board, int rank);

}  // namespace rf::bootstrap
