#include "algorithms/wishes.hpp"

#include <fmt/format.h>

#include <set>

#include "algorithms/catalogue.hpp"
#include "base/error.hpp"

namespace rf::algorithms {
namespace {

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

}  // namespace

std::vector<std::string_view> algorithm_names(std::optional<Collective> collective) {
  std::vector<std::string_view> names;
  for (const Entry& entry : catalogue()) {
    if (collective && entry.collective != *collective) continue;
    if (std::ranges::find(names, entry.name) == names.end()) names.emplace_back(entry.name);
  }
  return names;
}

std::vector<std::string_view> collective_names() {
  std::vector<std::string_view> names;
  for (const CollectiveInfo& info : kCollectives) {
    if (find_collective(info.name) != nullptr) names.emplace_back(info.name);
  }
  return names;
}

Wishes::Wishes(std::string_view list, std::string_view source) {
  for (size_t start = 0; start <= list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    const std::string fault = add(trim(list.substr(start, end - start)));
    if (!fault.empty()) throw_invalid("{} is \"{}\": {}", source, list, fault);
    start = end + 1;
  }
}

std::string Wishes::add(std::string_view word) {
  if (word == "relaxed") says_relaxed_ = true;
  if (word == "relaxed" || word == "auto") return "";

  std::optional<Collective> collective;
  if (const size_t colon = word.find(':'); colon != std::string_view::npos) {
    const std::string_view scope = trim(word.substr(0, colon));
    const CollectiveInfo* info = find_collective(scope);
    if (info == nullptr) {
      return fmt::format("\"{}\" is no collective; valid values before :NAME or :^NAME: {}", scope,
                         fmt::join(collective_names(), ", "));
    }
    collective = info->collective;
    word = trim(word.substr(colon + 1));
  }
  const Wish wish = word.starts_with('^') ? Wish::kExcluded : Wish::kForced;
  if (wish == Wish::kExcluded) word.remove_prefix(1);

  const std::vector<std::string_view> names = algorithm_names(collective);
  const auto name = std::ranges::find(names, word);
  if (name == names.end() && collective) {
    return fmt::format("\"{}\" is no algorithm for {}; valid values: {}", word,
                       collective_name(*collective), fmt::join(names, ", "));
  }
  if (name == names.end()) {
    return fmt::format("\"{}\" is no algorithm; valid values: auto, {}", word,
                       fmt::join(names, ", "));
  }
  const Wish earlier = find(collective, word);
  if (earlier == Wish::kNone) items_.push_back({collective, *name, wish});
  if (earlier == Wish::kNone || earlier == wish) return "";
  return fmt::format("it both forces and excludes {}", word);
}

Wish Wishes::find(std::optional<Collective> collective, std::string_view name) const {
  for (const Item& item : items_) {
    if (item.collective == collective && item.name == name) return item.wish;
  }
  return Wish::kNone;
}

Wish Wishes::about(const Entry& entry) const {
  if (const Wish own = find(entry.collective, entry.name); own != Wish::kNone) return own;
  const Wish general = find(std::nullopt, entry.name);
  const bool another_is_forced = std::ranges::any_of(items_, [&](const Item& item) {
    return item.collective == entry.collective && item.wish == Wish::kForced;
  });
  return general == Wish::kForced && another_is_forced ? Wish::kNone : general;
}

std::string Wishes::text() const {
  std::set<std::string> words;
  for (const Item& item : items_) {
    words.insert(fmt::format("{}{}{}{}", item.collective ? collective_name(*item.collective) : "",
                             item.collective ? ":" : "", item.wish == Wish::kExcluded ? "^" : "",
                             item.name));
  }
  return words.empty() ? "auto" : fmt::format("{}", fmt::join(words, ","));
}

}  // namespace rf::algorithms
