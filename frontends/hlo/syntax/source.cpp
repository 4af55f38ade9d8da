#include "syntax/source.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "data/limits.hpp"
#include "syntax/scanner.hpp"

namespace rf::hlo {
namespace {

// How much of a long line is shown on each side of the caret.
constexpr size_t kShownBytes = 70;
constexpr size_t kMilestoneBytes = 1024;

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

Source::Position after(Source::Position position, std::string_view text) {
  if (text.find('\n') != std::string_view::npos) {
    position = {position.line + std::ranges::count(text, '\n'), 1};
    text.remove_prefix(text.rfind('\n') + 1);
  }
  // A word at a time: most of a large file is one line.
  position.column += text.size();
  for (; text.size() >= 8; text.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, text.data(), 8);
    word &= ~(word << 1) & 0x8080808080808080;
    if (word != 0) position.column -= std::popcount(word);
  }
  position.column -= std::ranges::count_if(text, continues_character);
  return position;
}

bool is_separator(std::string_view line) {
  constexpr std::string_view kBlanks = " \t\r\n";
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  return line.substr(0, line.find_last_not_of(kBlanks) + 1) == "// -----";
}

}  // namespace

void check_text_size(const std::string& name, size_t bytes) {
  if (bytes > kMostTextBytes) {
    refuse("{} is larger than {} GiB, the limit for a program", name, kMostTextBytes >> 30);
  }
}

Source::Source(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  check_text_size(name_, text_.size());
  if (text_.starts_with("ML\xEFR")) refuse("{} is MLIR bytecode, and only text is read", name_);
  if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
    refuse("{} is in UTF-16, and only UTF-8 is read", name_);
  }
  if (text_.starts_with("\xEF\xBB\xBF")) text_.erase(0, 3);
  milestones_ = {{1, 1}};
  for (size_t at = 0; at + kMilestoneBytes <= text_.size(); at += kMilestoneBytes) {
    milestones_.push_back(after(milestones_.back(), this->text().substr(at, kMilestoneBytes)));
  }
}

Source::Position Source::locate(size_t at) const {
  const size_t rest = at % kMilestoneBytes;
  return after(milestones_[at / kMilestoneBytes], text().substr(at - rest, rest));
}

void Source::fail(size_t at, const Failure& cause) const {
  const auto [line, column] = locate(at);
  const size_t start = text().substr(0, at).rfind('\n') + 1;
  const size_t end = std::min(text_.find_first_of("\r\n", at), text_.size());
  size_t first = at - std::min(at - start, kShownBytes);
  size_t last = std::min(end, at + kShownBytes);
  while (first < at && continues_character(text_[first])) ++first;
  while (last > at && last < end && continues_character(text_[last])) --last;

  std::string shown = first > start ? "..." : "";
  std::string indent(shown.size(), ' ');
  for (size_t next = first; next < last; ++next) {
    const char byte = text_[next];
    const bool is_control = (static_cast<uint8_t>(byte) < ' ' && byte != '\t') || byte == 0x7F;
    shown += is_control ? '?' : byte;
    if (next < at && !continues_character(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  throw LocatedFailure(cause.status(),
                       fmt::format("{}:{}:{}: error: {}\n{}{}\n{}^", name_, line, column,
                                   cause.what(), shown, last < end ? "..." : "", indent),
                       cause.ranks(), cause.call());
}

std::vector<Section> split_sections(const std::shared_ptr<const Source>& source) {
  const std::string_view text = source->text();
  std::vector<Section> sections;
  size_t begin = 0;
  const auto close = [&](size_t end) {
    Section section{source, begin, end};
    if (!Scanner(section, begin).is_at_end()) sections.push_back(std::move(section));
  };
  for (size_t start = 0; start < text.size();) {
    const size_t next = std::min(text.find('\n', start), text.size() - 1) + 1;
    if (is_separator(text.substr(start, next - start))) {
      close(start);
      begin = next;
    }
    start = next;
  }
  close(text.size());
  return sections;
}

}  // namespace rf::hlo
