// What reduce and reduce_window share.
#pragma once

#include "graph/body.hpp"

namespace rf::hlo {

// Checks that the operands are inputs and then their initial values.
[[nodiscard]] Reducer make_reducer_with_initials(Site& site);

// Folds the inputs' first dims into the initial values, in order.
[[nodiscard]] Tensors fold_from(const Tensors& initials, const LaneFunction& body,
                                const Tensors& inputs, size_t dims);

}  // namespace rf::hlo
