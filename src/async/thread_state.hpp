// What the calling thread is in the middle of.
#pragma once

namespace rf::async {

class Group;
class Request;

struct ThreadState {
  Group* open_group = nullptr;
  // The request whose callback is running. A callback starts with no group open.
  const Request* ending = nullptr;
};

inline constinit thread_local ThreadState thread_state;

[[nodiscard]] inline bool is_in_callback() { return thread_state.ending != nullptr; }

}  // namespace rf::async
