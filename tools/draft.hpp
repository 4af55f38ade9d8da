// A new file beside the target, which takes its place or vanishes.
#pragma once

#include <string>

#include "os/descriptor.hpp"

namespace rf::tools {

class Draft {
 public:
  // what names the kind of file in errors.
  Draft(const std::string& target, const char* what);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void append(std::string_view bytes);
  void publish();

 private:
  [[noreturn]] void fail() const;

  std::string target_;
  const char* what_;
  std::string path_;
  os::Descriptor file_;
};

}  // namespace rf::tools
