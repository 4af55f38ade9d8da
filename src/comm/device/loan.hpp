// Lets other ranks of this process work on a caller's buffers in place. A kernel that met a freed
// buffer would end the whole context, so a lender that fails waits for what they have launched.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "device/resources.hpp"

namespace rf::comm::on_device {

using SharedStream = std::shared_ptr<const device::OwnStream>;

// Random, and the same for ranks that can lend to each other.
[[nodiscard]] uint64_t process_id();

class Loan {
 public:
  Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  // Drains the borrowers' streams, unless it was settled.
  ~Loan();

  [[nodiscard]] uint64_t ticket() const { return ticket_; }
  // The borrowers have said that they are done.
  void settle() { is_settled_ = true; }

 private:
  os::HomeProcess home_;
  uint64_t ticket_;
  bool is_settled_ = false;
};

// Calls launch, which adds work to stream. Or gives the index of a ticket whose loan is over.
[[nodiscard]] std::optional<size_t> borrow(std::span<const uint64_t> tickets,
                                           const SharedStream& stream,
                                           const std::function<void()>& launch);

}  // namespace rf::comm::on_device
