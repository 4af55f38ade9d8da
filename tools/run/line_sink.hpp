// Merges the text of several writers into one descriptor, never two writers on one line.
#pragma once

#include <string>
#include <string_view>

namespace rf::tools {

class LineSink {
 public:
  explicit LineSink(int descriptor) : descriptor_(descriptor) {}

  // Writes text with tag at the start of each line, and blocks for as long as that takes. If text
  // stops within a line, only the same writer may continue it: another starts a new one.
  void write(int writer, std::string_view tag, std::string_view text);

  // The errno of the write that failed, or 0. After a failure nothing more is written.
  [[nodiscard]] int error() const { return error_; }

 private:
  void write_all(std::string_view bytes);

  int descriptor_;
  int error_ = 0;
  int last_writer_ = 0;
  bool within_line_ = false;
  std::string tagged_;
};

}  // namespace rf::tools
