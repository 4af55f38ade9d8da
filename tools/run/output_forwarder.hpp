// Copies the ranks' output to the launcher's, in whole lines. It has a thread of its own, so that
// a slow reader holds back the ranks' writes but never the handling of signals and failures.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.hpp"
#include "run/line_sink.hpp"

namespace rf::tools {

// A line from the launcher itself.
[[nodiscard]] std::string format_note(std::string_view message);

// Once started, this must live until the process exits: its thread may be stuck in a write.
class OutputForwarder {
 public:
  OutputForwarder(bool tag_output, int first_rank);

  // For each rank in order, before start.
  void add_rank(os::Descriptor output, os::Descriptor errors);
  void start();

  // Writes a note to standard error, after what after_rank has written so far. Never blocks.
  void say(std::string_view message, std::optional<int> after_rank = {});

  // Asks for the rest of the output to be written. finished() becomes readable when it has been.
  void finish();
  [[nodiscard]] int finished() const { return finished_.get(); }

  // Whether a reader has gone away, as `head` does.
  [[nodiscard]] bool reader_left() const { return reader_left_; }
  // Whether output was lost for any other reason, such as a full disk.
  [[nodiscard]] bool write_failed() const { return write_failed_; }

 private:
  struct Source {
    os::Descriptor pipe;
    LineSink* sink;
    int writer;
    std::string tag;
    std::string unfinished_line;
  };
  struct Note {
    std::string line;
    std::optional<int> after_rank;
  };

  void run();
  [[nodiscard]] bool serve_requests();
  size_t forward_some(Source& source);
  void catch_up(Source& source);
  void close(Source& source);
  void write(Source& source, std::string_view text);
  void write_note(std::string_view line);

  bool tag_output_;
  int first_rank_;
  LineSink standard_output_;
  LineSink standard_error_;
  // standard_output_ if both lead to the same place, where their lines must not mix either.
  LineSink* error_sink_;
  // Rank r has entries 2r and 2r + 1.
  std::vector<Source> sources_;
  std::vector<char> buffer_;
  os::Descriptor requested_;
  os::Descriptor finished_;
  std::atomic<bool> reader_left_ = false;
  std::atomic<bool> write_failed_ = false;

  std::mutex mutex_;
  std::vector<Note> notes_;
  bool finishing_ = false;
};

}  // namespace rf::tools
