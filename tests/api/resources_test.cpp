// What a communicator takes from its process, and that it gives all of it back.
#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "api/support/file_store.hpp"
#include "api/support/process_state.hpp"
#include "api/support/request.hpp"
#include "api/support/shrink.hpp"

namespace rf::test {
namespace {

size_t shared_bytes() {
  size_t bytes = 0;
  for (const Mapping& mapping : shared_mappings()) bytes += mapping.bytes;
  return bytes;
}

// What the process held when this was made.
struct Baseline {
  std::map<int, std::string> descriptors = open_descriptors();
  size_t bytes = shared_bytes();
  int threads = thread_count();

  void expect_restored(Rank& self) const {
    EXPECT_EQ(open_descriptors(), descriptors);
    EXPECT_EQ(shared_bytes(), bytes);
    // The kernel lists a thread for a moment after it was joined.
    self.await([&] { return thread_count() == threads; });
  }
};

TEST(Resources, WorldOfOneOpensNothing) {
  run_unconnected_ranks(1, [](Rank& self) {
    const Baseline baseline;
    expect_ok(self.connect());
    rf_comm* handle = nullptr;
    expect_ok(rf_comm_create_from_env(nullptr, &handle));
    const Comm from_env(handle);
    for (rf_comm* comm : {self.comm, from_env.get()}) {
      expect_usable(comm);
      expect_ok(rf_comm_finalize(comm));
    }
    EXPECT_EQ(thread_count(), baseline.threads);
    baseline.expect_restored(self);
  });
}

TEST(Resources, CommunicatorsShareOneHelperThreadAndRequestsAnother) {
  if (wiring().network() == "ucx") GTEST_SKIP() << "UCX has a thread of its own";
  const rf_unique_id id = make_id();
  run_unconnected_ranks(2, [&](Rank& self) {
    const Baseline baseline;
    expect_ok(self.connect());
    Comm second = join(id, self.rank, self.size);
    // The kernel lists a thread of the creation for a moment after it was joined.
    self.await([&] { return thread_count() == baseline.threads + 1; });
    self.leave();
    expect_usable(second.get());
    for (const Style style : kStyles)
      expect_correct_as(style, second.get(), {kScan, 300000}, style);
    EXPECT_EQ(thread_count(), baseline.threads + 2);
    second.reset();
    baseline.expect_restored(self);
  });
}

TEST(Resources, NothingLeaksOverManyCommunicators) {
  std::vector<rf_unique_id> ids(120);
  std::ranges::generate(ids, make_id);
  run_unconnected_ranks(3, [&](Rank& self) {
    const Baseline baseline;
    for (size_t round = 0; round < ids.size(); ++round) {
      const Comm comm = join(ids[round], self.rank, self.size);
      ASSERT_TRUE(comm != nullptr);
      if (round % 3 == 0) {
        expect_correct(comm.get(), {kAllReduce, 5000});
        expect_ok(rf_comm_finalize(comm.get()));
      } else {
        expect_fails(comm.get(), {kAllReduce, self.rank == 0 ? 4U : 6U}, RF_ERROR_MISMATCH);
        if (round % 3 == 2) expect_shrink(comm.get(), RF_OK);
      }
    }
    baseline.expect_restored(self);
  });
}

TEST(Resources, RequestsLeaveNothingBehind) {
  run_unconnected_ranks(2, [](Rank& self) {
    const Baseline baseline;
    for (const Style style : kStyles) {
      const Comm comm = join(self.id, self.rank, self.size);
      expect_correct_as(style, comm.get(), {kAllReduce, 5000}, style);
      self.meet();
    }
    for (const bool is_grouped : {false, true}) {
      Comm comm = join(self.id, self.rank, self.size);
      Trial trial(comm.get(), recv_from(self.rank, 4));
      if (is_grouped) expect_ok(rf_group_start());
      Request request = is_grouped ? Request() : start(trial);
      if (is_grouped) expect_ok(trial.run());
      self.meet();
      comm.reset();
      if (is_grouped) request = end_group({});
      expect_error(rf_request_wait(request.get()), RF_ERROR_ABORTED);
    }
    baseline.expect_restored(self);
  });
}

TEST(Resources, FailedCreationLeaksNothing) {
  const std::array lonely = {make_id(), make_id()};
  run_unconnected_ranks(2, [&](Rank& self) {
    const Baseline baseline;
    expect_error(self.connect(with_settings(nullptr, self.rank == 0 ? "ll" : "simple")),
                 RF_ERROR_MISMATCH);
    expect_error(
        create(&lonely.at(self.rank), self.rank, 2, with_timeout(kShortTimeout), &self.comm),
        RF_ERROR_TIMEOUT);
    baseline.expect_restored(self);
  });
}

// Anonymous memory is what keeps /dev/shm and /tmp empty, even after kill -9.
TEST(Resources, SharedMemoryIsAnonymousAndBounded) {
  for (const int size : {2, 16}) {
    run_unconnected_ranks(size, [](Rank& self) {
      const Baseline baseline;
      if (!expect_ok(self.connect())) return;
      expect_correct(self.comm, call_of_size(kAllReduce, 48 * kMiB / self.size, self.size));
      expect_correct(self.comm, {kAllToAll, 20000});
      EXPECT_TRUE(wiring().uses_network() || shared_bytes() > baseline.bytes);
      EXPECT_LE(shared_bytes() - baseline.bytes, 16 * kMiB * self.size);
      for (const Mapping& mapping : shared_mappings()) {
        const bool is_the_harnesses = mapping.path == "/dev/zero";
        EXPECT_TRUE(is_the_harnesses || mapping.path.starts_with("/memfd:")) << mapping.path;
      }
    });
  }
}

TEST(Resources, DescriptorsAreLocalNamelessAndClosedOnExec) {
  if (wiring().network() == "ucx") GTEST_SKIP() << "UCX leaves its own descriptors open on exec";
  run_unconnected_ranks(3, [](Rank& self) {
    const Baseline baseline;
    if (!expect_ok(self.connect())) return;
    expect_usable(self.comm);
    self.meet();
    for (const auto& [descriptor, target] : open_descriptors()) {
      if (baseline.descriptors.contains(descriptor)) continue;
      EXPECT_TRUE(!target.starts_with('/') || target.starts_with("/memfd:")) << target;
      EXPECT_NE(fcntl(descriptor, F_GETFD) & FD_CLOEXEC, 0) << target;
      int domain = AF_UNIX;
      socklen_t length = sizeof domain;
      getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &length);
      EXPECT_TRUE(domain == AF_UNIX || wiring().uses_network()) << target;
    }
  });
}

TEST(Resources, JobOnOneMachineListensOnlyOnLoopback) {
  run_unconnected_ranks(3, [](Rank& self) {
    rf_comm_options options = with_timeout();
    options.on_wait = [](void*) {
      for (const InternetSocket& socket : internet_sockets()) {
        EXPECT_TRUE(!socket.is_listening || socket.is_on_loopback);
      }
      return 0;
    };
    if (self.rank == 2) self.await_others_blocked();
    if (!expect_ok(self.connect(options))) return;
    expect_usable(self.comm);
    options.on_wait(nullptr);
    EXPECT_EQ(std::ranges::any_of(internet_sockets(), &InternetSocket::is_listening),
              wiring().uses_network());
  });
}

TEST(Store, JobOnOneHostOpensNoPortAndNeedsOneSecretOrNone) {
  FileStore store;
  run_unconnected_ranks(3, [&](Rank& self) {
    setenv("RANKFOLD_SECRET", self.rank == 2 ? "" : "known to two", 1);
    expect_error(store.create(self.rank, 3, with_timeout(), &self.comm), RF_ERROR_MISMATCH,
                 {"RANKFOLD_SECRET", "rank 2"});
    self.meet();
    setenv("RANKFOLD_SECRET", "known to all", 1);
    expect_ok(store.create(self.rank, 3, with_timeout(), &self.comm));
    EXPECT_TRUE(internet_sockets().empty());
  });
}

}  // namespace
}  // namespace rf::test
