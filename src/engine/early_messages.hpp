// Messages that a receive had to look past. They wait in ordinary memory for their own receives.
//
// Their senders see on the board that they are not yet received, and when there are too many.
#pragma once

#include <list>
#include <vector>

#include "engine/board.hpp"
#include "engine/frame.hpp"

namespace rf::engine {

class EarlyMessages {
 public:
  struct Message {
    Envelope envelope;
    std::vector<std::byte> data;  // As far as it has come.
  };

  explicit EarlyMessages(const Board& board) : board_(board), by_sender_(board.size()) {}

  Message& add(int sender, const Envelope& envelope);
  // Gives the room for that many more bytes. A negative number takes room back.
  std::byte* extend(Message& message, ptrdiff_t bytes);
  void remove(int sender, const Message& message);

  [[nodiscard]] bool holds_any(int sender) const { return !by_sender_[sender].empty(); }
  // The oldest with that tag, and the one with that id. Null if there is none.
  [[nodiscard]] const Message* find_by_tag(int sender, int tag) const;
  [[nodiscard]] Message* find_by_id(int sender, uint32_t id);

 private:
  void account(ptrdiff_t bytes);
  void publish(int sender);

  const Board& board_;
  std::vector<std::list<Message>> by_sender_;
  ptrdiff_t bytes_ = 0;
};

}  // namespace rf::engine
