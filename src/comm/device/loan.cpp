#include "comm/device/loan.hpp"

#include <map>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "bootstrap/job_key.hpp"

namespace rf::comm::on_device {
namespace {

struct Ledger {
  uint64_t process = bootstrap::random_word();
  // Launches share it, and a loan that ends early waits for them.
  std::shared_mutex launches;
  std::mutex mutex;
  uint64_t last_ticket = 0;
  std::map<uint64_t, std::vector<SharedStream>> borrowers;
};

Ledger& ledger() { return os::process_local<Ledger>(); }

uint64_t open_loan() {
  const std::scoped_lock lock(ledger().mutex);
  return ledger().borrowers.try_emplace(++ledger().last_ticket).first->first;
}

}  // namespace

uint64_t process_id() { return ledger().process; }

Loan::Loan() : ticket_(open_loan()) {}

Loan::~Loan() {
  if (!home_.is_current()) return;
  std::unique_lock lock(ledger().mutex);
  const auto closed = ledger().borrowers.extract(ticket_);
  lock.unlock();
  if (is_settled_) return;
  {
    const std::scoped_lock none_under_way(ledger().launches);
  }
  for (const SharedStream& stream : closed.mapped()) stream->drain();
}

std::optional<size_t> borrow(std::span<const uint64_t> tickets, const SharedStream& stream,
                             const std::function<void()>& launch) {
  const std::shared_lock launching(ledger().launches);
  std::unique_lock lock(ledger().mutex);
  for (size_t index = 0; index < tickets.size(); ++index) {
    const auto loan = ledger().borrowers.find(tickets[index]);
    if (loan == ledger().borrowers.end()) return index;
    loan->second.push_back(stream);
  }
  lock.unlock();
  launch();
  return std::nullopt;
}

}  // namespace rf::comm::on_device
