#include "api/support/ranks.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <thread>

#include "api/support/expect.hpp"
#include "api/support/process_state.hpp"

namespace rf::test {
namespace {

// UCX chooses for itself where it listens, so it is given nothing but a loopback interface.
class OwnNetworkForUcx : public testing::Environment {
  void SetUp() override {
    if (wiring().network() != "ucx") return;
    if (unshare(CLONE_NEWNET) != 0) {
      GTEST_SKIP() << "UCX needs a network of its own here, and making one needs CAP_SYS_ADMIN";
    }
    ifreq loopback{{"lo"}, {}};
    loopback.ifr_flags = IFF_UP;
    const int handle = socket(AF_INET, SOCK_DGRAM, 0);
    EXPECT_EQ(ioctl(handle, SIOCSIFFLAGS, &loopback), 0);
    close(handle);
  }
};

const testing::Environment* const kOwnNetworkForUcx =
    testing::AddGlobalTestEnvironment(new OwnNetworkForUcx());

}  // namespace

rf_unique_id make_id() { return make_id_on(wiring().id_interface); }

rf_unique_id make_id_on(const char* network_interface) {
  const rf_unique_id_options options{sizeof options, network_interface};
  rf_unique_id id{};
  expect_ok(rf_get_unique_id(&options, &id));
  return id;
}

rf_comm_options with_timeout(double seconds) {
  rf_comm_options options{};
  options.struct_size = sizeof options;
  options.timeout_seconds = seconds;
  return options;
}

rf_comm_options with_settings(const char* algorithm, const char* protocol) {
  rf_comm_options options = with_timeout();
  options.algorithm = algorithm;
  options.protocol = protocol;
  return options;
}

rf_status create(const rf_unique_id* id, int rank, int size, rf_comm_options options,
                 rf_comm** out_comm) {
  std::string label;
  if (options.transport == nullptr && options.host_label == nullptr) {
    const Wiring& wired = wiring();
    options.transport = wired.transport;
    if (wired.has_labels() && size > 0 && size <= kMostRanks) {
      label = std::to_string(wired.host_of(rank, size));
      options.host_label = label.c_str();
    }
  }
  return rf_comm_create(id, rank, size, &options, out_comm);
}

Comm join(const rf_unique_id& id, int rank, int size, const rf_comm_options& options) {
  rf_comm* comm = nullptr;
  expect_ok(create(&id, rank, size, options, &comm));
  return Comm(comm);
}

Rank::Rank(Board& board, int own_rank)
    : rank(own_rank), size(board.size), id(board.id), board_(board) {}

rf_status Rank::connect(const rf_comm_options& options) {
  return create(&id, rank, size, options, &comm);
}

void Rank::leave() {
  ++seat(rank).detours;
  rf_comm_destroy(comm);
  comm = nullptr;
  ++seat(rank).detours;
}

void Rank::meet() { await_meetings(++seat(rank).meetings); }

void Rank::await_meetings(int meetings) {
  for (int peer = 0; peer < size; ++peer) await([&] { return seat(peer).meetings >= meetings; });
}

void Rank::await(const std::function<bool()>& condition) {
  ++seat(rank).detours;
  while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(300));
  ++seat(rank).detours;
}

bool Rank::is_blocked(int peer) const {
  const Seat& other = seat(peer);
  const int detours = other.detours;
  if (other.meetings == kAllMeetings) return other.ended || detours % 2 == 1;
  return detours % 2 == 0 && thread_state(other.process, other.thread) == 'S' &&
         other.detours == detours;
}

// Several looks in a row tell a wait for another rank from a brief one for a lock or a reply.
void Rank::await_all_blocked(int first, int end) {
  constexpr int kLooks = 5;
  int looks = 0;
  await([&] {
    ++looks;
    for (int peer = first; peer < end && looks > 0; ++peer) {
      if (peer != rank && !is_blocked(peer)) looks = 0;
    }
    // A rank may sleep while its own network thread works for it, or that of the id's maker.
    for (int peer = first; peer < end && looks == kLooks; ++peer) {
      const pid_t process = seat(peer).process;
      if (process != getpid() && is_network_busy(process)) looks = 0;
    }
    if (looks == kLooks && is_network_busy(board_.launcher)) looks = 0;
    return looks == kLooks;
  });
}

void Rank::await_blocked(int peer) { await_all_blocked(peer, peer + 1); }

void Rank::await_others_blocked() { await_all_blocked(0, size); }

void Rank::await_turn() { await_all_blocked(0, rank); }

void Rank::await_end(int peer) {
  await([&] { return seat(peer).ended.load(); });
}

void Rank::exit_without_destroying() {
  seat(rank).may_die = true;
  std::exit(0);
}

void Rank::signal(int peer, int signal_number) {
  // The launcher reaps only when the job is over, so the id cannot have passed to another process.
  const pid_t process = seat(peer).process;
  ASSERT_GT(process, 0) << "rank " << peer << " has not started";
  ASSERT_EQ(::kill(process, signal_number), 0);
}

void Rank::kill(int peer) {
  seat(peer).may_die = true;
  signal(peer, SIGKILL);
}

void Rank::stop(int peer) {
  signal(peer, SIGSTOP);
  await_stopped(peer);
}

void Rank::await_stopped(int peer) {
  await([&] {
    return seat(peer).ended || thread_state(seat(peer).process, seat(peer).thread) == 'T';
  });
}

void Rank::resume(int peer) { signal(peer, SIGCONT); }

void Rank::run(const Body& body) {
  SCOPED_TRACE("rank " + std::to_string(rank) + " of " + std::to_string(size));
  seat(rank).process = getpid();
  seat(rank).thread = gettid();
  try {
    body(*this);
  } catch (const std::exception& error) {
    ADD_FAILURE() << "the rank threw: " << error.what();
  }
  seat(rank).meetings = kAllMeetings;
  // Staying keeps a departure from standing in for the error under test. After a failed
  // assertion, leaving at once frees the ranks that wait for this one.
  if (comm != nullptr && !testing::Test::HasFailure()) await_meetings(kAllMeetings);
  leave();
  seat(rank).completed = true;
}

void run_unconnected_ranks(int size, const Body& body) {
  const Shared<Board> board;
  board->size = size;
  board->launcher = getpid();
  board->id = make_id();
  launch(*board, body);
}

void run_ranks(int size, const rf_comm_options& options, const Body& body) {
  run_unconnected_ranks(size, [&](Rank& self) {
    if (!expect_ok(self.connect(options))) return;
    self.meet();
    body(self);
  });
}

void run_ranks(int size, const Body& body) { run_ranks(size, with_timeout(), body); }

std::string launcher_suffix(const testing::TestParamInfo<const char*>& info) { return info.param; }

}  // namespace rf::test
