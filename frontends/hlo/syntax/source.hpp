// The text of a program, and errors that point into it.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/failure.hpp"

namespace rf::hlo {

// Its message has the file, the line, the column and a caret.
class LocatedFailure : public Failure {
 public:
  using Failure::Failure;
};

class Source {
 public:
  // name is for messages.
  Source(std::string name, std::string text);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view text() const { return text_; }

  // Both count from 1. A column is a character, be it a tab or of several bytes.
  struct Position {
    size_t line;
    size_t column;
  };
  [[nodiscard]] Position locate(size_t at) const;

  [[noreturn]] void fail(size_t at, const Failure& cause) const;

 private:
  std::string name_;
  std::string text_;
  // Of evenly spaced bytes, so that finding another is quick however long the lines are.
  std::vector<Position> milestones_;
};

// A stretch of a source that holds one module.
struct Section {
  std::shared_ptr<const Source> source;
  size_t begin = 0;
  size_t end = 0;
  // Where the values of `#name = ...` and `!name = ...` start.
  std::unordered_map<std::string_view, size_t> aliases{};
};

// The stretches between lines of `// -----`, but for those that hold only comments.
[[nodiscard]] std::vector<Section> split_sections(const std::shared_ptr<const Source>& source);

// Throws if a program of that size is too large to be read.
void check_text_size(const std::string& name, size_t bytes);

}  // namespace rf::hlo
