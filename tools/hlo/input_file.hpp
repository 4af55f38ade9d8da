// A file that `rankfold hlo` reads. It is mapped, so that a rank reads only the pages of its
// shards. A pipe, or "-" for standard input, is first read into memory.
#pragma once

#include <string>

#include "os/descriptor.hpp"

namespace rf::tools {

class InputFile {
 public:
  // A pipe is read no further once it is beyond most_bytes, or has not begun with start.
  InputFile(const std::string& path, size_t most_bytes, std::string_view start = "");
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // By which this process's children can open it, for as long as this lives.
  [[nodiscard]] const std::string& path_for_children() const { return path_; }

 private:
  void read_into_memory(size_t most_bytes, std::string_view start);
  [[noreturn]] void fail() const;

  std::string name_;
  std::string path_;
  os::Descriptor file_;
  std::string_view bytes_;
};

}  // namespace rf::tools
