// What the verifier computes with in place of data.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.hpp"
#include "schedule/specification.hpp"

namespace rf::schedule {

template <typename... Args>
[[noreturn, gnu::cold]] void throw_flaw(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(RF_ERROR_INTERNAL, fmt::format(format, std::forward<Args>(args)...));
}

// A tree of ops over the ranks' inputs. Equal trees have equal numbers, and r is rank r's input.
using Expression = uint32_t;

class Expressions {
 public:
  explicit Expressions(int ranks);

  // The canonical fold of at least one operand.
  [[nodiscard]] Expression fold(std::span<const Expression> operands);

  [[nodiscard]] uint32_t terms(Expression expression) const { return nodes_[expression].terms; }
  [[nodiscard]] bool is_canonical(Expression expression) const {
    return nodes_[expression].is_canonical;
  }
  [[nodiscard]] bool has_each_once(Expression expression, int first_rank, int end_rank);

  // Such as "((x0+x1)+x2)". A long one is cut short.
  [[nodiscard]] std::string describe(Expression expression) const;

 private:
  struct Node {
    Expression left;
    Expression right;
    uint32_t terms;
    int first_rank;
    int end_rank;
    bool is_canonical;  // Over all the ranks between those.
    bool is_known_distinct;
  };

  [[nodiscard]] Expression join(Expression left, Expression right);
  void spell(Expression expression, std::string& text) const;

  std::vector<Node> nodes_;
  std::unordered_map<uint64_t, Expression> numbers_;
};

enum class Form : uint8_t { kInput, kPartial, kFinal, kZero, kScale };

// Neighbouring bytes that hold one expression of neighbouring bytes of the inputs. Partial results
// count as many bytes as their elements.
struct Run {
  Form form;
  Expression expression;
  size_t offset;  // In the inputs; it means nothing for zeros.
  size_t bytes;

  [[nodiscard]] Run slice(size_t skip, size_t length) const {
    return {form, expression, offset + skip, length};
  }
  [[nodiscard]] bool is_continued_by(const Run& next) const {
    return form == next.form && expression == next.expression && offset + bytes == next.offset;
  }
};

using Runs = std::vector<Run>;

void append(Runs& runs, const Run& run);

[[nodiscard]] std::string describe(const Run& run, const Expressions& expressions);

// A buffer in which each byte is written at most once.
class RunMap {
 public:
  // Nothing is there yet.
  void write(size_t place, const Run& run);

  // Calls visit(place, run) for what has been written in range, in order.
  template <typename Visit>
  void visit(Range range, Visit visit) const {
    if (range.bytes == 0) return;
    auto next = runs_.upper_bound(range.offset);
    if (next != runs_.begin()) --next;
    for (; next != runs_.end() && next->first < range.end(); ++next) {
      const auto& [place, run] = *next;
      const size_t first = std::max(place, range.offset);
      const size_t end = std::min(place + run.bytes, range.end());
      if (first < end) visit(first, run.slice(first - place, end - first));
    }
  }

  // Each gives the first such byte of range, or its end.
  [[nodiscard]] size_t first_written(Range range) const;
  [[nodiscard]] size_t first_unwritten(Range range) const;

 private:
  std::map<size_t, Run> runs_;
};

}  // namespace rf::schedule
