// What the tests of rf_comm_shrink share.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>
#include <vector>

#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {

struct ShrinkRequest {
  std::vector<int32_t> exclude = {};
  double timeout_seconds = 0;
  bool allow_minority = false;
};

// Gives no communicator unless the shrink succeeds.
inline Comm expect_shrink(rf_comm* comm, rf_status expected, const ShrinkRequest& request = {},
                          Where where = Where::current()) {
  rf_shrink_options options{};
  options.struct_size = sizeof options;
  options.timeout_seconds = request.timeout_seconds;
  options.exclude = request.exclude.data();
  options.exclude_count = request.exclude.size();
  options.allow_minority = request.allow_minority ? 1 : 0;
  rf_comm* shrunk = nullptr;
  const rf_status status = rf_comm_shrink(comm, &options, &shrunk);
  expect_one_of(status, {expected}, where);
  EXPECT_EQ(shrunk != nullptr, status == RF_OK);
  return Comm(shrunk);
}

// The communicator works, and holds these ranks of the job in this order.
inline void expect_members(const Rank& self, const Comm& comm, const std::vector<int>& members,
                           Where where = Where::current()) {
  const testing::ScopedTrace trace(where.file_name(), static_cast<int>(where.line()), "from here");
  ASSERT_EQ(rf_comm_size(comm.get()), std::ssize(members));
  EXPECT_EQ(members.at(rf_comm_rank(comm.get())), self.rank);
  std::vector<int> gathered(members.size());
  if (!expect_ok(rf_all_gather(comm.get(), &self.rank, gathered.data(), 1, RF_I32, nullptr)))
    return;
  EXPECT_EQ(gathered, members);
  expect_usable(comm.get());
}

}  // namespace rf::test
