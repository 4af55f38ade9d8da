// Reads MLIR's tokens on demand. Every function first passes over blanks and comments.
#pragma once

#include <optional>

#include "data/limits.hpp"
#include "data/type.hpp"
#include "syntax/source.hpp"

namespace rf::hlo {

class Scanner {
 public:
  Scanner(const Section& section, size_t at)
      : section_(&section), text_(section.source->text().substr(0, section.end)), at_(at) {}

  [[nodiscard]] const Section& section() const { return *section_; }
  // Where the next token starts.
  size_t at() {
    if (at_ < text_.size() && (text_[at_] <= ' ' || text_[at_] == '/')) pass_blanks();
    return at_;
  }
  bool is_at_end() { return at() == text_.size(); }
  // '\0' at the end.
  char peek() { return is_at_end() ? '\0' : text_[at_]; }
  std::string_view rest() { return text_.substr(at()); }
  void advance(size_t bytes) { at_ += bytes; }
  bool is_at_line_start();

  bool eat(char token) { return peek() == token && (++at_, true); }
  bool eat(std::string_view token);
  bool eat_word(std::string_view word);
  void expect(char token) {
    if (!eat(token)) fail_to_find({'\'', token, '\''});
  }
  void expect_word(std::string_view word);

  // Empty if there is none.
  std::string_view peek_word();
  std::string_view word();
  // Without its quotes. Escapes stay as they are.
  std::string_view string();
  std::string_view word_or_string() { return peek() == '"' ? string() : word(); }
  // With its sigil, such as %arg0 or #loc.
  std::string_view sigil_name();
  // Without its @.
  std::string_view symbol();
  // Decimal, or hexadecimal after 0x.
  int64_t integer(int64_t limit = kLargestInteger);
  // For a shape, in which 0x3 is two sizes.
  int64_t decimal() { return digits(at(), 10, kLargestInteger); }
  // Between the brackets, with commas.
  Dims integers(char open, char close);

  // Calls item() for each one up to close, which is eaten.
  template <typename Item>
  void list_until(char close, const Item& item) {
    if (eat(close)) return;
    do item();
    while (eat(','));
    expect(close);
  }

  // From any opening bracket to its partner.
  void skip_group();
  // A group, a string, or a name or number with the group that touches it.
  void skip_term();
  // Up to a comma or a closing bracket.
  void skip_value();
  void skip_location();
  // Moves to the value of the alias that it is at, if it is at one.
  void follow_aliases();

  template <typename... Args>
  [[noreturn]] void fail(size_t where, fmt::format_string<Args...> format,
                         const Args&... args) const {
    const std::string message = fmt::vformat(format, fmt::make_format_args(args...));
    section_->source->fail(where, Failure(Status::kInvalidArgument, message));
  }
  [[noreturn]] void fail_to_find(const std::string& wanted);

 private:
  void pass_blanks();
  int64_t digits(size_t start, int base, int64_t limit);
  std::string_view take_while(bool (*belongs)(char));

  const Section* section_;
  std::string_view text_;
  size_t at_;
};

}  // namespace rf::hlo
