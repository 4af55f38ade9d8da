// The canonical fold of a user's function.
#pragma once

#include <cstddef>

#include "kernels/fold.hpp"

namespace rf::kernels {

// A FoldKernel. The function runs in the default float mode, as every kernel does, so that its
// results do not depend on the thread that happens to call it.
void fold_with_user_op(const FoldArgs& args);

[[nodiscard]] size_t user_fold_workspace_bytes(size_t element_size, size_t input_count);

}  // namespace rf::kernels
