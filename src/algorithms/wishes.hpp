// The list that forces and excludes algorithms, such as "all_reduce:ring,^bruck".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

// In the order of the catalogue: all, or those that serve one collective.
[[nodiscard]] std::vector<std::string_view> algorithm_names(
    std::optional<Collective> collective = std::nullopt);

// Those that have a function in the C ABI.
[[nodiscard]] std::vector<std::string_view> collective_names();

enum class Wish : uint8_t { kNone, kForced, kExcluded };

class Wishes {
 public:
  // Throws an error that names source and lists the valid values.
  Wishes(std::string_view list, std::string_view source);

  // An item that names the entry's collective outranks one that does not.
  [[nodiscard]] Wish about(const Entry& entry) const;

  [[nodiscard]] bool says_relaxed() const { return says_relaxed_; }

  // The same text however the items were ordered or spaced. It leaves "relaxed" out.
  [[nodiscard]] std::string text() const;

 private:
  struct Item {
    std::optional<Collective> collective;
    std::string_view name;  // The catalogue's own.
    Wish wish;
  };

  // Gives what is wrong with word, or an empty text.
  [[nodiscard]] std::string add(std::string_view word);

  [[nodiscard]] Wish find(std::optional<Collective> collective, std::string_view name) const;

  std::vector<Item> items_;
  bool says_relaxed_ = false;
};

}  // namespace rf::algorithms
