// The tuning file on disk. Each function throws rf::Error, and then leaves the file as it was.
#pragma once

#include <span>
#include <string>

#include "tune/row.hpp"

namespace rf::tune {

// So that no time is spent on measurements that could not be stored.
void check_can_store(const std::string& path);

// Adds what the rows show to the file's rules. Readers see the old file or the new, never a part.
void store(const std::string& path, std::span<const Row> rows);

}  // namespace rf::tune
