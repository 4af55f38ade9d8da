#include "schedule/symbols.hpp"

#include <bit>

namespace rf::schedule {
namespace {

constexpr size_t kLongestSpelling = 160;
// An expression that keeps doubling must not wrap around to a plausible count.
constexpr uint32_t kMostTerms = 1U << 30;

// How many of count operands the left half of a canonical fold takes.
size_t left_share(size_t count) { return std::bit_floor(count - 1); }

}  // namespace

Expressions::Expressions(int ranks) {
  for (int rank = 0; rank < ranks; ++rank) nodes_.push_back({0, 0, 1, rank, rank + 1, true, true});
}

Expression Expressions::fold(std::span<const Expression> operands) {
  if (operands.size() == 1) return operands[0];
  const size_t half = left_share(operands.size());
  return join(fold(operands.first(half)), fold(operands.subspan(half)));
}

Expression Expressions::join(Expression left, Expression right) {
  const auto [entry, is_new] =
      numbers_.try_emplace(uint64_t{left} << 32 | right, static_cast<Expression>(nodes_.size()));
  if (is_new) {
    const Node first = nodes_[left];
    const Node second = nodes_[right];
    const uint32_t terms = std::min(first.terms + second.terms, kMostTerms);
    const bool canonical = first.is_canonical && second.is_canonical &&
                           first.end_rank == second.first_rank && first.terms == left_share(terms);
    nodes_.push_back({left, right, terms, std::min(first.first_rank, second.first_rank),
                      std::max(first.end_rank, second.end_rank), canonical, canonical});
  }
  return entry->second;
}

bool Expressions::has_each_once(Expression expression, int first_rank, int end_rank) {
  Node& root = nodes_[expression];
  if (root.first_rank != first_rank || root.end_rank != end_rank ||
      std::cmp_not_equal(root.terms, end_rank - first_rank)) {
    return false;
  }
  if (root.is_known_distinct) return true;
  std::vector<bool> seen(end_rank);
  for (std::vector<Expression> open = {expression}; !open.empty();) {
    const Node& node = nodes_[open.back()];
    open.pop_back();
    if (node.terms > 1) {
      open.insert(open.end(), {node.left, node.right});
    } else if (seen[node.first_rank]) {
      return false;
    } else {
      seen[node.first_rank] = true;
    }
  }
  root.is_known_distinct = true;
  return true;
}

std::string Expressions::describe(Expression expression) const {
  std::string text;
  spell(expression, text);
  return text.size() > kLongestSpelling ? fmt::format("{:.{}}...", text, kLongestSpelling) : text;
}

void Expressions::spell(Expression expression, std::string& text) const {
  if (text.size() > kLongestSpelling) return;
  const Node& node = nodes_[expression];
  if (node.terms == 1) {
    text += fmt::format("x{}", expression);
    return;
  }
  text += '(';
  spell(node.left, text);
  text += '+';
  spell(node.right, text);
  text += ')';
}

void append(Runs& runs, const Run& run) {
  if (!runs.empty() && runs.back().is_continued_by(run)) {
    runs.back().bytes += run.bytes;
  } else {
    runs.push_back(run);
  }
}

std::string describe(const Run& run, const Expressions& expressions) {
  if (run.form == Form::kZero) return "zeros";
  if (run.form == Form::kScale) return fmt::format("the scale of rank {}", run.expression);
  const char* form = run.form == Form::kPartial ? "partial result" : "final result";
  return fmt::format("the {} {} at offset {}", run.form == Form::kInput ? "input" : form,
                     expressions.describe(run.expression), run.offset);
}

void RunMap::write(size_t place, const Run& run) {
  const auto next = runs_.lower_bound(place);
  if (next != runs_.begin()) {
    auto& [start, before] = *std::prev(next);
    if (start + before.bytes == place && before.is_continued_by(run)) {
      before.bytes += run.bytes;
      return;
    }
  }
  runs_.emplace_hint(next, place, run);
}

size_t RunMap::first_written(Range range) const {
  size_t first = range.end();
  visit(range, [&](size_t place, const Run& /*run*/) { first = std::min(first, place); });
  return first;
}

size_t RunMap::first_unwritten(Range range) const {
  size_t first = range.offset;
  visit(range, [&](size_t place, const Run& run) {
    if (place == first) first += run.bytes;
  });
  return first;
}

}  // namespace rf::schedule
