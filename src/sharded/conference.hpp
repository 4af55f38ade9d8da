// The exchange with which a call begins. Each rank does what may fail, and sends every other a note
// of fixed size. From those all ranks come to the same verdict, before any has written anything.
#pragma once

#include <optional>
#include <span>

#include "sharded/loans.hpp"
#include "sharded/terms.hpp"

namespace rf::sharded {

struct Note {
  Terms terms;
  rf_status status = RF_OK;
  int32_t lends = 0;  // Whether loan is set.
  // In a creation, the sender's rows and its proposal for Terms::table. Otherwise, the length of
  // its list for the receiver, and the longest that it has for any.
  int64_t count = 0;
  int64_t most = 0;
  Loan loan;
};

// An error that all ranks give for one call, so that the communicator can go on.
class Refusal : public Error {
 public:
  explicit Refusal(const Error& error) : Error(error) {}
};

class Conference {
 public:
  explicit Conference(comm::Communicator& comm)
      : comm_(comm), said_(comm.size()), heard_(comm.size()) {}

  // prepare(notes) fills in a blank note for each rank. Returns the note from each rank. Throws a
  // Refusal if prepare threw on any rank, and RF_ERROR_MISMATCH if the terms differ.
  template <typename Prepare>
  std::span<const Note> hold(const Prepare& prepare) {
    std::ranges::fill(said_, Note{});
    try {
      prepare(std::span(said_));
    } catch (const std::exception& cause) {
      object(cause);
    }
    exchange();
    return heard_;
  }

 private:
  void object(const std::exception& cause) noexcept;
  void exchange();
  [[noreturn]] void refuse();
  [[noreturn]] void throw_mismatch() const;

  comm::Communicator& comm_;
  std::vector<Note> said_;
  std::vector<Note> heard_;
  std::array<char, 512> objection_{};
};

// For what a peer says that no rank would.
[[noreturn]] void throw_damaged(int peer);

}  // namespace rf::sharded
