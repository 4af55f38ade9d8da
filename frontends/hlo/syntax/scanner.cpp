#include "syntax/scanner.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace rf::hlo {
namespace {

constexpr std::string_view kOpeners = "([{<";
constexpr std::string_view kClosers = ")]}>";

bool starts_word(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
bool is_in_word(char c) { return starts_word(c) || (c >= '0' && c <= '9') || c == '.' || c == '$'; }
bool is_in_name(char c) { return is_in_word(c) || c == '-'; }
bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// The bytes at which skipping a group must look closer.
constexpr auto kMattersInGroup = [] {
  std::array<bool, 256> matters{};
  for (const char c : std::string_view("([{<)]}>\"/")) matters[static_cast<uint8_t>(c)] = true;
  return matters;
}();

}  // namespace

void Scanner::pass_blanks() {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
      ++at_;
    } else if (text_.substr(at_).starts_with("//")) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else {
      return;
    }
  }
}

bool Scanner::is_at_line_start() {
  const size_t before = text_.substr(0, at()).find_last_not_of(" \t");
  return before == std::string_view::npos || text_[before] == '\n';
}

std::string_view Scanner::take_while(bool (*belongs)(char)) {
  const size_t start = at_;
  while (at_ < text_.size() && belongs(text_[at_])) ++at_;
  return text_.substr(start, at_ - start);
}

bool Scanner::eat(std::string_view token) {
  if (!rest().starts_with(token)) return false;
  at_ += token.size();
  return true;
}

bool Scanner::eat_word(std::string_view word) { return peek_word() == word && eat(word); }

void Scanner::expect_word(std::string_view word) {
  if (!eat_word(word)) fail_to_find(fmt::format("'{}'", word));
}

std::string_view Scanner::peek_word() {
  return starts_word(peek()) ? Scanner(*this).take_while(is_in_word) : std::string_view();
}

std::string_view Scanner::word() {
  if (!starts_word(peek())) fail_to_find("a name");
  return take_while(is_in_word);
}

std::string_view Scanner::string() {
  if (peek() != '"') fail_to_find("a string");
  const size_t start = at_ + 1;
  for (size_t end = at_;;) {
    end = text_.find('"', end + 1);
    if (end == std::string_view::npos) break;
    const size_t backslashes = end - 1 - text_.find_last_not_of('\\', end - 1);
    if (backslashes % 2 != 0) continue;
    const std::string_view content = text_.substr(start, end - start);
    if (is_among('\n', content)) break;
    at_ = end + 1;
    return content;
  }
  fail(at_, "this string has no end");
}

std::string_view Scanner::sigil_name() {
  const size_t start = at();
  if (!is_at_end()) ++at_;
  if (take_while(is_in_name).empty()) fail(start, "expected a name");
  return text_.substr(start, at_ - start);
}

std::string_view Scanner::symbol() {
  if (peek() != '@') fail_to_find("a symbol, such as @main");
  if (!eat("@\"")) return sigil_name().substr(1);
  --at_;
  return string();
}

int64_t Scanner::integer(int64_t limit) {
  const size_t start = at();
  const int64_t sign = eat('-') ? -1 : 1;
  return sign * digits(start, eat("0x") ? 16 : 10, limit);
}

int64_t Scanner::digits(size_t start, int base, int64_t limit) {
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text_.data() + at_, text_.data() + text_.size(), value, base);
  if (error == std::errc::invalid_argument) fail_to_find("an integer");
  if (error != std::errc() || std::cmp_greater(value, limit)) {
    fail(start, "this integer is beyond the limit of {}", limit);
  }
  at_ = end - text_.data();
  if (text_.substr(at_).starts_with('.')) fail(start, "expected an integer");
  return value;
}

Dims Scanner::integers(char open, char close) {
  Dims values;
  expect(open);
  list_until(close, [&] { values.push_back(integer()); });
  return values;
}

void Scanner::skip_group() {
  if (!is_among(peek(), kOpeners)) fail_to_find("a bracket");
  std::array<size_t, kMostNesting> open;
  size_t depth = 0;
  do {
    size_t next = at_;
    while (next < text_.size() && !kMattersInGroup[static_cast<uint8_t>(text_[next])]) ++next;
    at_ = next;
    if (at_ == text_.size()) fail(open[depth - 1], "this bracket is never closed");
    const char c = text_[at_];
    if (c == '"') {
      string();
    } else if (c == '/') {
      if (at() == next) ++at_;
    } else if (is_among(c, kOpeners)) {
      if (depth == open.size()) fail(at_, "brackets nest deeper than the limit of {}", depth);
      open[depth++] = at_++;
    } else {
      const char closer = kClosers[kOpeners.find(text_[open[depth - 1]])];
      const bool is_arrow = c == '>' && text_[at_ - 1] == '-';
      if (!is_arrow && c != closer) fail_to_find({'\'', closer, '\''});
      if (!is_arrow) --depth;
      ++at_;
    }
  } while (depth != 0);
}

void Scanner::skip_term() {
  const char c = peek();
  if (is_among(c, kOpeners)) return skip_group();
  if (c == '"') return void(string());
  if (is_at_end() || is_among(c, kClosers) || c == ',') fail_to_find("a value");
  if (eat("->")) return;
  const std::string_view word = peek_word();
  if (word == "dense" || word == "tensor" || word == "loc") {
    at_ += word.size();
    if (is_among(peek(), "<(")) skip_group();
    return;
  }
  ++at_;
  if (c == ':' || c == '=') return;
  take_while([](char next) { return is_in_name(next) || next == '+'; });
  if (at_ < text_.size() && text_[at_] == '>' && text_[at_ - 1] == '-') --at_;
  if (at_ < text_.size() && is_among(text_[at_], "<(")) skip_group();
}

void Scanner::skip_value() {
  do skip_term();
  while (peek() != ',' && !is_among(peek(), kClosers));
}

void Scanner::skip_location() {
  if (eat_word("loc")) skip_group();
}

void Scanner::follow_aliases() {
  const size_t start = at();
  for (int hops = 0; peek() == '#' || peek() == '!'; ++hops) {
    const auto found = section_->aliases.find(Scanner(*this).sigil_name());
    if (found == section_->aliases.end()) return;
    if (hops == kMostNesting) fail(start, "this alias never leads to a value");
    at_ = found->second;
  }
}

void Scanner::fail_to_find(const std::string& wanted) {
  if (is_at_end()) {
    fail(text_.find_last_not_of(" \t\r\n") + 1, "expected {}, but the text ends", wanted);
  }
  fail(at_, "expected {}", wanted);
}

}  // namespace rf::hlo
