// RANKFOLD_TRACE and RANKFOLD_STATS.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "api/support/expect.hpp"
#include "api/support/process_state.hpp"
#include "api/support/processes_only.hpp"
#include "api/support/trace.hpp"

namespace rf::test {
namespace {

using testing::HasSubstr;

using Observe = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Observe);
using ObserveProcesses = EitherLauncher;
RUN_WITH_PROCESSES_ONLY(ObserveProcesses);

std::string standard_error_of(const std::function<void()>& work) {
  testing::internal::CaptureStderr();
  work();
  return testing::internal::GetCapturedStderr();
}

TEST_P(Observe, TraceShowsWhoWaitedForWhomInEveryCommunicator) {
  const TraceFile file;
  std::ofstream(file.path) << std::string(100000, 'x');
  run_ranks(3, with_settings("one_shot", nullptr), [](Rank& self) {
    if (self.rank == 2) self.await_others_blocked();
    expect_correct(self.comm, {kAllReduce, 4});
    rf_comm* handle = nullptr;
    expect_ok(rf_comm_split(self.comm, self.rank == 0 ? -1 : 0, -self.rank, nullptr, &handle));
    const Comm child(handle);
    self.leave();
    if (self.rank == 0) return;
    self.meet();
    if (self.rank == 1) self.await_blocked(2);
    expect_correct(child.get(), self.rank == 1 ? send_to(0, 5) : recv_from(1, 5));
  });
  Tracks tracks = file.read();
  ASSERT_EQ(tracks.size(), 3);
  using Strings = std::vector<std::string>;
  ASSERT_EQ(values_of(tracks["rank 0"], "name"), (Strings{"all_reduce", "comm_split"}));
  ASSERT_EQ(values_of(tracks["rank 1"], "name"), (Strings{"all_reduce", "comm_split", "send"}));
  ASSERT_EQ(values_of(tracks["rank 2"], "name"), (Strings{"all_reduce", "comm_split", "recv"}));
  for (const char* early : {"rank 0", "rank 1"}) {
    const auto& [call, waits] = tracks[early][0];
    EXPECT_THAT(call.line, HasSubstr(R"x("call":1,"signature":"all_reduce(count=4, f32, sum)")x"
                                     R"(,"algorithm":"one_shot","bytes":16,)"));
    ASSERT_FALSE(waits.empty());
    EXPECT_EQ(waits.back()["name"], "wait for rank 2");
    EXPECT_LT(waits.back().start(), tracks["rank 2"][0].event.start());
  }
  const auto& [recv, waits] = tracks["rank 2"][2];
  EXPECT_EQ(recv["peer"], "1");
  EXPECT_EQ(recv["comm_rank"], "0");
  EXPECT_EQ(recv["comm"], tracks["rank 1"][2].event["comm"]);
  EXPECT_NE(recv["comm"], tracks["rank 2"][0].event["comm"]);
  ASSERT_FALSE(waits.empty());
  EXPECT_EQ(waits[0]["name"], "wait for rank 1");
}

TEST_P(Observe, TraceHoldsEveryCallOfALongRunAndOfOverlappingRequests) {
  constexpr int kCalls = 1500;
  constexpr int kRequests = 20;
  const TraceFile file;
  run_ranks(2, [&](Rank& self) {
    for (int call = 0; call < kCalls; ++call) expect_ok(rf_barrier(self.comm, nullptr));
    std::array<rf_request*, 2 * kRequests> requests{};
    std::array<int, kRequests> values{};
    rf_call_options options{};
    options.struct_size = sizeof options;
    if (self.rank == 1) self.meet();
    for (int index = 0; index < kRequests; ++index) {
      options.out_request = &requests[2 * index];
      expect_ok(rf_barrier(self.comm, &options));
      ++options.out_request;
      expect_ok(self.rank == 0 ? rf_recv(self.comm, &values[index], 1, RF_I32, 1, &options)
                               : rf_send(self.comm, &values[index], 1, RF_I32, 0, &options));
    }
    if (self.rank == 0) self.meet();
    for (rf_request* request : requests) {
      expect_ok(rf_request_wait(request));
      rf_request_destroy(request);
    }
  });
  std::map<std::string, int> counts;
  const Tracks tracks = file.read();
  for (const auto& [track, calls] : tracks) {
    for (const TracedCall& call : calls) ++counts[track.substr(0, 6) + " " + call.event["name"]];
  }
  EXPECT_EQ(counts, (std::map<std::string, int>{{"rank 0 barrier", kCalls + kRequests},
                                                {"rank 1 barrier", kCalls + kRequests},
                                                {"rank 0 recv", kRequests},
                                                {"rank 1 send", kRequests}}));
  EXPECT_TRUE(tracks.contains("rank 0, overlap 15"));
  EXPECT_FALSE(tracks.contains("rank 0, overlap 16"));
}

TEST_P(Observe, BadSettingsFailCreation) {
  const std::string pipe = testing::TempDir() + "rankfold-pipe-" + std::to_string(getpid());
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  struct Case {
    const char* variable;
    const char* value;
    rf_status status;
    const char* reason;
  };
  for (const Case& each : {
           Case{"RANKFOLD_STATS", "yes", RF_ERROR_INVALID_ARGUMENT, "valid values: 0, 1"},
           Case{"RANKFOLD_TRACE", "/no/such/folder/t.json", RF_ERROR_SYSTEM, "No such file"},
           Case{"RANKFOLD_TRACE", pipe.c_str(), RF_ERROR_INVALID_ARGUMENT, "not a regular file"},
       }) {
    const ScopedVariable variable(each.variable, each.value);
    run_unconnected_ranks(2, [&](Rank& self) {
      expect_error(self.connect(), each.status, {each.variable, each.value, each.reason});
    });
  }
  unlink(pipe.c_str());
}

TEST_P(Observe, StatisticsAddUpOverARanksCommunicators) {
  const auto job = [] {
    run_ranks(2, [](Rank& self) {
      rf_comm* handle = nullptr;
      expect_ok(rf_comm_split(self.comm, 0, -self.rank, nullptr, &handle));
      const Comm child(handle);
      for (rf_comm* comm : {self.comm, child.get(), child.get()}) {
        expect_correct(comm, {kAllReduce, 100});
      }
      self.meet();
      if (self.rank == 1) self.await_blocked(0);
      expect_correct(self.comm, self.rank == 1 ? send_to(0, 5) : recv_from(1, 5));
    });
  };
  for (const char* off : {static_cast<const char*>(nullptr), "0"}) {
    const ScopedVariable variable("RANKFOLD_STATS", off);
    EXPECT_EQ(standard_error_of(job), "");
  }
  const ScopedVariable variable("RANKFOLD_STATS", "1");
  std::istringstream lines(standard_error_of(job));
  std::multiset<std::string> rows;
  std::string title;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(' ')) title = line;
    std::string name;
    size_t calls = 0;
    size_t bytes = 0;
    double total = 0;
    double waiting = 0;
    if (!(std::istringstream(line) >> name >> calls >> bytes >> total >> waiting)) continue;
    // Between hosts a split also carries the settings that ranks must share.
    if (name == "comm_split" && wiring().uses_network()) bytes = std::min<size_t>(bytes, 16);
    rows.insert(title + ": " + name + " " + std::to_string(calls) + " " + std::to_string(bytes));
    EXPECT_LE(waiting, total) << line;
    EXPECT_TRUE(name != "recv" || waiting > 0) << line;
  }
  EXPECT_THAT(rows, testing::ElementsAre("rankfold: rank 0: statistics: all_reduce 3 1200",
                                         "rankfold: rank 0: statistics: comm_split 1 16",
                                         "rankfold: rank 0: statistics: recv 1 20",
                                         "rankfold: rank 1: statistics: all_reduce 3 1200",
                                         "rankfold: rank 1: statistics: comm_split 1 16",
                                         "rankfold: rank 1: statistics: send 1 20"));
}

TEST_P(ObserveProcesses, TraceSurvivesAKilledRankAndATornWrite) {
  const TraceFile file;
  run_ranks(2, [](Rank& self) { make_good_calls(self.comm, 7); });
  run_ranks(2, [&](Rank& self) {
    expect_correct(self.comm, {kAllGather, 2});
    // The calls reach the file although the ranks make no more.
    self.await([&] {
      const std::string text = file.text();
      return text.find("all_gather(") != text.rfind("all_gather(");
    });
    self.meet();
    if (self.rank == 1) {
      std::filesystem::resize_file(file.path, file.text().rfind("\n]"));
      std::ofstream(file.path, std::ios::app) << ",\n{\"ph\":\"X\",\"pi";
      self.kill(1);
    }
    expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_PEER_LOST);
    self.kill(0);
  });
  Tracks tracks = file.read();
  EXPECT_THAT(values_of(tracks["rank 1"], "name"), testing::ElementsAre("all_gather"));
  EXPECT_THAT(values_of(tracks["rank 0"], "failed"), testing::ElementsAre("", "true"));
}

TEST_P(ObserveProcesses, ExitFinishesBothAndAForkedChildNeither) {
  const TraceFile file;
  const ScopedVariable variable("RANKFOLD_STATS", "1");
  const std::string printed = standard_error_of([] {
    run_ranks(1, [](Rank& self) {
      make_good_calls(self.comm, 2);
      for (const bool destroys : {false, true}) {
        const pid_t child = fork();
        if (child == 0 && destroys) self.leave();
        if (child == 0) self.exit_without_destroying();
        waitpid(child, nullptr, 0);
      }
      make_good_calls(self.comm, 1);
      self.exit_without_destroying();
    });
  });
  EXPECT_THAT(printed, testing::ContainsRegex("all_reduce +3 +24 "));
  EXPECT_EQ(printed.find("statistics"), printed.rfind("statistics")) << printed;
  EXPECT_THAT(values_of(file.read()["rank 0"], "call"), testing::ElementsAre("1", "2", "3"));
}

TEST_P(ObserveProcesses, TraceThatCannotGrowCostsOnlyEvents) {
  const TraceFile file;
  const std::string printed = standard_error_of([] {
    run_ranks(1, [](Rank& self) {
      const rlimit small{4096, 4096};
      setrlimit(RLIMIT_FSIZE, &small);
      for (int call = 0; call < 5000; ++call) expect_ok(rf_barrier(self.comm, nullptr));
    });
  });
  EXPECT_THAT(printed, HasSubstr("the trace is incomplete"));
  EXPECT_EQ(std::ranges::count(printed, '\n'), 1) << printed;
  EXPECT_EQ(file.read().size(), 1);
}

}  // namespace
}  // namespace rf::test
