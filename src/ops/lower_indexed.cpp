// The lowering of the gathers and scatters.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "ops/lowering.hpp"

namespace rf::ops {
namespace {

int read_axis(const Call& call) {
  const int ndim = call[kX].ndim();
  if (ndim == 0) throw_invalid("x.ndim is 0, so it has no axis");
  if (call.axis < -ndim || call.axis >= ndim) {
    throw_invalid("axis is {}; for x.shape {} it must be {} to {}", call.axis,
                  describe(call[kX].shape), -ndim, ndim - 1);
  }
  return call.axis < 0 ? call.axis + ndim : call.axis;
}

int read_batch_dims(const Call& call, int axis) {
  const Layout& x = call[kX];
  const Layout& indices = call[kIndices];
  const int batch_dims = call.batch_dims < 0 ? call.batch_dims + indices.ndim() : call.batch_dims;
  if (batch_dims < 0 || batch_dims > std::min(axis, indices.ndim())) {
    throw_invalid(
        "batch_dims is {}; it must come to 0 to {}, since axis is {} and indices.ndim is {}",
        call.batch_dims, std::min(axis, indices.ndim()), axis, indices.ndim());
  }
  if (!std::equal(x.shape.begin(), x.shape.begin() + batch_dims, indices.shape.begin())) {
    throw_invalid("indices.shape is {}; with batch_dims {} it must start as x.shape {} does",
                  describe(indices.shape), call.batch_dims, describe(x.shape));
  }
  return batch_dims;
}

kernels::IndexRule read_rule(const Call& call, int64_t bound) {
  const rf_dtype dtype = call[kIndices].dtype;
  if (dtype != RF_I32 && dtype != RF_I64 && dtype != RF_U32) {
    throw_invalid("indices.dtype is {}; valid values: i32, i64, u32", find_dtype(dtype)->name);
  }
  const rf_out_of_range policy = call.out_of_range;
  if (policy < 0 || policy > RF_INDEX_UNCHECKED) {
    throw_invalid("options.out_of_range is {}, which is no rf_out_of_range", policy);
  }
  if (bound == 0 && (policy == RF_INDEX_CLAMP || policy == RF_INDEX_WRAP)) {
    throw_invalid("options.out_of_range is {}, but the indexed axis is empty",
                  kOutOfRangeNames[policy]);
  }
  return {dtype, policy, call.negative_indices, bound};
}

// indices may be smaller than the operand, and in free_dim also larger.
void require_indices_within(const Call& call, Operand operand, int free_dim) {
  const Shape& indices = call[kIndices].shape;
  const Shape& other = call[operand].shape;
  const char* name = operand_name(call.op, operand);
  if (indices.size() != other.size()) {
    throw_invalid("indices.shape is {}; it must have as many dimensions as {}.shape {}",
                  describe(indices), name, describe(other));
  }
  for (int dim = 0; dim < call[kIndices].ndim(); ++dim) {
    if (dim != free_dim && indices[dim] > other[dim]) {
      throw_invalid("indices.shape is {}, which in dimension {} is larger than {}.shape {}",
                    describe(indices), dim, name, describe(other));
    }
  }
}

// The loops of an op in which each element has an index of its own.
Loops element_loops(const Layout& table, const Layout& indices, const Layout& data, int axis) {
  Loops loops;
  for (int dim = 0; dim < indices.ndim(); ++dim) {
    append_loop(loops, {indices.shape[dim], dim == axis ? 0 : table.strides[dim],
                        indices.strides[dim], data.strides[dim]});
  }
  return loops;
}

Loops loops_over_indices(const Layout& indices) {
  Loops loops;
  if (indices.count == 0) {
    loops.push_back({.size = 0, .table = 0, .index = 1, .data = 0});
    return loops;
  }
  for (int dim = 0; dim < indices.ndim(); ++dim) {
    append_loop(loops, {indices.shape[dim], 0, indices.strides[dim], 0});
  }
  return loops;
}

// Calls visit(size, stride in x, stride in indices) for each dimension of a gather's output.
template <typename Visit>
void for_each_output_dim(const Call& call, const Visit& visit) {
  const Layout& x = call[kX];
  const Layout& indices = call[kIndices];
  const int axis = read_axis(call);
  const int batch_dims = read_batch_dims(call, axis);
  if (x.ndim() - 1 + indices.ndim() - batch_dims > RF_MAX_DIMS) {
    throw_invalid("x.shape {} and indices.shape {} give more than {} dimensions", describe(x.shape),
                  describe(indices.shape), RF_MAX_DIMS);
  }
  for (int dim = 0; dim < axis; ++dim) {
    visit(x.shape[dim], x.strides[dim], dim < batch_dims ? indices.strides[dim] : 0);
  }
  for (int dim = batch_dims; dim < indices.ndim(); ++dim) {
    visit(indices.shape[dim], 0, indices.strides[dim]);
  }
  for (int dim = axis + 1; dim < x.ndim(); ++dim) visit(x.shape[dim], x.strides[dim], 0);
}

void check_reduction(rf_reduction reduction, rf_dtype dtype) {
  if (reduction < 0 || reduction > RF_REDUCE_MAX) {
    throw_invalid("reduction is {}, which is no rf_reduction", reduction);
  }
  constexpr std::array kSameOps = {0, int{RF_SUM}, int{RF_PROD}, int{RF_MIN}, int{RF_MAX}};
  const DtypeInfo& type = *find_dtype(dtype);
  if (reduction != RF_REDUCE_NONE && !has_op(type.type_class, kSameOps[reduction])) {
    throw_invalid("reduction is {}, which is not defined for {}", kReductionNames[reduction],
                  type.name);
  }
}

void lower_scatter_elements(const Call& call, ScatterProblem& problem) {
  const Layout& out = call[kOut];
  const int axis = read_axis(call);
  require_dtype(call, kOut, call[kX].dtype);
  require_shape(call, kOut, call[kX].shape);
  require_indices_within(call, kX, axis);
  require_indices_within(call, kUpdates, -1);
  problem.count = call[kIndices].count;
  problem.loops = element_loops(out, call[kIndices], call[kUpdates], axis);
  problem.axis.push_back({out.shape[axis], out.strides[axis]});
}

void lower_scatter_rows(const Call& call, ScatterProblem& problem) {
  const Layout& table = call[kOut];
  const Layout& indices = call[kIndices];
  const Layout& src = call[kUpdates];
  if (table.ndim() == 0) throw_invalid("table.ndim is 0, so it has no rows");
  const bool is_row = indices.ndim() == 2 && indices.shape[0] == 1;
  if (indices.ndim() != 1 && !is_row && !(indices.ndim() == 2 && indices.shape[1] == 1)) {
    throw_invalid("indices.shape is {}; it must be [R], [1, R] or [R, 1]", describe(indices.shape));
  }
  Shape src_shape = table.shape;
  src_shape[0] = indices.count;
  require_shape(call, kUpdates, src_shape);
  problem.count = src.count;
  append_loop(problem.loops, {indices.count, 0, indices.strides[is_row ? 1 : 0], src.strides[0]});
  for (int dim = 1; dim < table.ndim(); ++dim) {
    append_loop(problem.loops, {table.shape[dim], table.strides[dim], 0, src.strides[dim]});
  }
  problem.axis.push_back({table.shape[0], table.strides[0]});
}

void lower_scatter_flat(const Call& call, ScatterProblem& problem) {
  const Layout& table = call[kOut];
  const Layout& indices = call[kIndices];
  require_shape(call, kUpdates, indices.shape);
  problem.count = indices.count;
  for (int dim = 0; dim < indices.ndim(); ++dim) {
    append_loop(problem.loops,
                {indices.shape[dim], 0, indices.strides[dim], call[kUpdates].strides[dim]});
  }
  Loops runs;
  for (int dim = 0; dim < table.ndim(); ++dim) {
    append_loop(runs, {table.shape[dim], table.strides[dim], 0, 0});
  }
  close_loops(runs);
  for (const Loop& run : runs) problem.axis.push_back({run.size, run.table});
}

}  // namespace

Shape gather_shape(const Call& call) {
  Shape shape;
  for_each_output_dim(call, [&](int64_t size, int64_t, int64_t) { shape.push_back(size); });
  return shape;
}

GatherProblem lower_gather(const Call& call) {
  const Layout& x = call[kX];
  const Layout& out = call[kOut];
  const int axis = read_axis(call);
  GatherProblem problem{x.width(), out.count, {}, x.strides[axis], read_rule(call, x.shape[axis])};
  require_dtype(call, kOut, x.dtype);
  if (call.op == Op::kGather) {
    require_shape(call, kOut, gather_shape(call));
    int dim = 0;
    for_each_output_dim(call, [&](int64_t size, int64_t x_stride, int64_t index_stride) {
      append_loop(problem.loops, {size, x_stride, index_stride, out.strides[dim++]});
    });
  } else {
    require_indices_within(call, kX, axis);
    require_shape(call, kOut, call[kIndices].shape);
    problem.loops = element_loops(x, call[kIndices], out, axis);
  }
  if (problem.count == 0) problem.loops = loops_over_indices(call[kIndices]);
  close_loops(problem.loops);
  return problem;
}

GatherProblem lower_copy(const Layout& x, const Layout& out) {
  GatherProblem problem{x.width(), out.count, {}, 0, {RF_I32, RF_INDEX_UNCHECKED, false, 1}};
  for (int dim = 0; dim < x.ndim(); ++dim) {
    append_loop(problem.loops, {x.shape[dim], x.strides[dim], 0, out.strides[dim]});
  }
  close_loops(problem.loops);
  return problem;
}

ScatterProblem lower_scatter(const Call& call) {
  const Layout& indices = call[kIndices];
  ScatterProblem problem{};
  problem.dtype = call[kOut].dtype;
  problem.width = call[kOut].width();
  problem.reduction = call.reduction;
  problem.may_reorder = call.relaxed;
  if (call.op == Op::kScatterElements) {
    lower_scatter_elements(call, problem);
  } else if (call.op == Op::kScatterRows) {
    lower_scatter_rows(call, problem);
  } else {
    lower_scatter_flat(call, problem);
  }
  require_dtype(call, kUpdates, problem.dtype);
  check_reduction(call.reduction, problem.dtype);
  int64_t bound = 1;
  for (const AxisPart& part : problem.axis) bound *= part.size;
  problem.rule = read_rule(call, bound);
  problem.scratch_allowance = (indices.count * indices.width()) + (problem.count * problem.width);
  if (problem.count == 0) problem.loops = loops_over_indices(indices);
  close_loops(problem.loops);
  return problem;
}

}  // namespace rf::ops
