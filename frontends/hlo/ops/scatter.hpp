// The part of scatter that select_and_scatter shares.
#pragma once

#include "graph/body.hpp"
#include "ops/indexing.hpp"

namespace rf::hlo {

// Gives the tables after tables[rows[r]] op= updates[r], for each r in turn whose row is not -1.
// All are matrices, and rows is dense and of i64. inputs are those of the op's action.
[[nodiscard]] Tensors scatter_rows(Rank& rank, const Reducer& reducer, const Tensors& inputs,
                                   Tensors tables, const Tensor& rows, Tensors updates);

}  // namespace rf::hlo
