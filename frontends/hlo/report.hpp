// What `rankfold hlo lower` prints.
#pragma once

#include "program.hpp"

namespace rf::hlo {

enum class Format : uint8_t { kText, kJson };

// For each module of the source; JSON has a line for each. Ops that cannot run are only noted.
[[nodiscard]] std::string report_lowering(std::string name, std::string text,
                                          const Choices& choices, Format format);

}  // namespace rf::hlo
