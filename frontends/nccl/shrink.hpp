// NCCL's shrink, which unlike rankfold's has its members fixed beforehand, and can leave the parent
// working.
#pragma once

#include <rankfold/rankfold.h>

#include <vector>

namespace rf::nccl {

// exclude is sorted, has no duplicates, and lacks the caller.
[[nodiscard]] rf_comm* shrink(rf_comm* parent, const std::vector<int32_t>& exclude,
                              bool ends_parent);

}  // namespace rf::nccl
