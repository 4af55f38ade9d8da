// Reads what RANKFOLD_TRACE writes.
#pragma once

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "api/support/process_state.hpp"

namespace rf::test {

// One line of a trace.
struct Event {
  std::string line;

  // Empty if there is no such key. Of two, the last counts.
  [[nodiscard]] std::string operator[](const std::string& key) const {
    size_t start = line.rfind('"' + key + "\":");
    if (start == std::string::npos) return "";
    start += key.size() + 3;
    if (line[start] != '"') return line.substr(start, line.find_first_of(",}", start) - start);
    return line.substr(start + 1, line.find('"', start + 1) - start - 1);
  }
  [[nodiscard]] int64_t start() const { return std::llround(std::stod((*this)["ts"]) * 1000); }
  [[nodiscard]] int64_t end() const {
    return start() + std::llround(std::stod((*this)["dur"]) * 1000);
  }
};

struct TracedCall {
  Event event;
  std::vector<Event> waits;
};
using Tracks = std::map<std::string, std::vector<TracedCall>>;

[[nodiscard]] inline std::vector<std::string> values_of(const std::vector<TracedCall>& calls,
                                                        const std::string& key) {
  std::vector<std::string> values;
  values.reserve(calls.size());
  for (const TracedCall& call : calls) values.push_back(call.event[key]);
  return values;
}

// Sets RANKFOLD_TRACE for its lifetime.
class TraceFile {
 public:
  TraceFile() = default;
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile() { unlink(path.c_str()); }

  [[nodiscard]] std::string text() const {
    std::stringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
  }

  // Checks that the file is JSON, and that its slices nest as the format demands.
  [[nodiscard]] Tracks read() const {
    EXPECT_TRUE(is_json());
    std::map<std::string, std::string> names;
    Tracks tracks;
    std::istringstream lines(text());
    for (Event event; std::getline(lines, event.line);) {
      if (event.line.find("thread_name") != std::string::npos) {
        tracks[names[event["tid"]] = event["name"]];
      }
      if (event["ph"] != "X") continue;
      std::vector<TracedCall>& calls = tracks[names.at(event["tid"])];
      if (event["cat"] == "call") {
        EXPECT_TRUE(calls.empty() || calls.back().event.end() <= event.start()) << event.line;
        calls.push_back({event, {}});
      } else {
        auto& [call, waits] = calls.at(calls.size() - 1);
        EXPECT_GE(event.start(), waits.empty() ? call.start() : waits.back().end()) << event.line;
        EXPECT_LE(event.end(), call.end()) << event.line;
        waits.push_back(event);
      }
    }
    EXPECT_EQ(names.size(), tracks.size()) << "two tracks have one name";
    return tracks;
  }

  const std::string path = testing::TempDir() + "rankfold-trace-" + std::to_string(getpid());

 private:
  [[nodiscard]] bool is_json() const {
    const std::array<const char*, 5> words = {
        "python3", "-c", "import json, sys; json.load(open(sys.argv[1]))['traceEvents']",
        path.c_str()};
    pid_t python = 0;
    int status = -1;
    if (posix_spawnp(&python, words[0], nullptr, nullptr, const_cast<char**>(words.data()),
                     environ) == 0) {
      waitpid(python, &status, 0);
    }
    return status == 0;
  }

  ScopedVariable variable_{"RANKFOLD_TRACE", path.c_str()};
};

}  // namespace rf::test
