// `rankfold verify`: proves entries of the catalogue, and prints a line for each.
#pragma once

#include <string>
#include <vector>

namespace rf::catalogue_tool {

// As the user typed it.
struct Claim {
  // An empty list means all.
  std::vector<std::string> collectives{};
  std::vector<std::string> algorithms{};
  // Each is a number, or a range such as "1-33". An empty list means that range.
  std::vector<std::string> ranks{};
  // As parse_placement reads them. With none, a hierarchy is proven on awkward placements, and the
  // others on one host.
  std::vector<std::string> hosts{};
};

// Whether no flaw was found. Throws rf::Error for a bad claim.
[[nodiscard]] bool verify(const Claim& claim);

}  // namespace rf::catalogue_tool
