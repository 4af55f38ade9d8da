#include "sharded/request.hpp"

#include <limits>

#include "base/error.hpp"
#include "ops/lowering.hpp"
#include "ops/options.hpp"
#include "ops/overlap.hpp"

namespace rf::sharded {
namespace {

using ops::describe;

struct Named {
  const View& view;
  const char* name;
};

View read_view(const rf_tensor* tensor, const char* name) {
  if (tensor == nullptr) throw_invalid("{} is NULL", name);
  const View view{ops::read_layout(*tensor, name), static_cast<std::byte*>(tensor->data)};
  if (view.data == nullptr && view.layout.count != 0) {
    throw_invalid("the data of {} is NULL, but its shape is {}", name, describe(view.layout.shape));
  }
  return view;
}

void check_shapes(const Request& request, int64_t local_rows, const char* batch_name) {
  const ops::Layout& shard = request.shard.layout;
  const ops::Layout& batch = request.batch.layout;
  if (shard.ndim() == 0 || shard.shape[0] != local_rows) {
    throw_invalid("shard.shape is {}; it must start with this rank's {} rows",
                  describe(shard.shape), local_rows);
  }
  ops::Shape shape = request.indices.layout.shape;
  if (shape.size() + shard.ndim() - 1 > RF_MAX_DIMS) {
    throw_invalid("shard.shape {} and indices.shape {} give more than {} dimensions",
                  describe(shard.shape), describe(shape), RF_MAX_DIMS);
  }
  for (int dim = 1; dim < shard.ndim(); ++dim) shape.push_back(shard.shape[dim]);
  if (batch.shape != shape) {
    throw_invalid("{}.shape is {}; it must be {}", batch_name, describe(batch.shape),
                  describe(shape));
  }
  if (batch.dtype != shard.dtype) {
    throw_invalid("{}.dtype is {}; it must be {}", batch_name, find_dtype(batch.dtype)->name,
                  find_dtype(shard.dtype)->name);
  }
  if (request.count() > std::numeric_limits<int32_t>::max()) {
    throw Error(RF_ERROR_UNSUPPORTED,
                fmt::format("indices.shape is {}; one call takes fewer than 2^31 from each rank",
                            describe(request.indices.layout.shape)));
  }
}

void check_overlaps(Named output, Named input, const View& indices) {
  const ops::Layout& layout = output.view.layout;
  if (ops::overlaps_itself(layout)) {
    throw_invalid("{}.strides is {}, so with shape {} it overlaps itself", output.name,
                  describe(layout.strides), describe(layout.shape));
  }
  for (const Named& other : {input, Named{indices, "indices"}}) {
    if (ops::overlap(layout, output.view.data, other.view.layout, other.view.data)) {
      throw_invalid("{} overlaps {}", output.name, other.name);
    }
  }
}

// The kernels judge the types, the reduction and the policy, in a scatter of nothing to the table.
kernels::IndexRule read_rule(const Request& request, rf_reduction reduction,
                             const rf_tensor_options& options, int64_t rows) {
  const auto line = [](rf_dtype dtype, int64_t size) {
    ops::Layout layout;
    layout.dtype = dtype;
    layout.shape.push_back(size);
    layout.strides.push_back(0);
    return layout;
  };
  ops::Call call;
  call.op = ops::Op::kScatterRows;
  call.reduction = reduction;
  call.out_of_range = options.out_of_range;
  call.negative_indices = options.negative_indices != 0;
  call.tensors[ops::kIndices] = line(request.indices.layout.dtype, 0);
  call.tensors[ops::kUpdates] = line(request.shard.layout.dtype, 0);
  call.tensors[ops::kOut] = line(request.shard.layout.dtype, rows);
  return ops::lower_scatter(call).rule;
}

Terms make_terms(const Arguments& arguments, const ops::Layout& shard, bool relaxed,
                 uint64_t table) {
  const bool is_arithmetic =
      arguments.reduction == RF_REDUCE_ADD || arguments.reduction == RF_REDUCE_MUL;
  const bool rounds = is_arithmetic && order_matters(find_dtype(shard.dtype)->type_class, RF_SUM);
  Terms terms{.table = table,
              .action = arguments.action,
              .dtype = static_cast<uint8_t>(shard.dtype),
              .row_dims = static_cast<uint8_t>(shard.ndim() - 1),
              .reduction = static_cast<uint8_t>(arguments.reduction),
              .relaxed = static_cast<uint8_t>(relaxed && rounds)};
  std::copy(shard.shape.begin() + 1, shard.shape.end(), terms.row_shape.begin());
  return terms;
}

}  // namespace

Request read_request(const Arguments& arguments, const Setting& setting) {
  const rf_tensor_options options = ops::read_tensor_options(arguments.options);
  if (*options.variant != '\0') throw_invalid("options.variant is not for sharded tables");
  if (options.memory != RF_MEMORY_HOST) throw_invalid("a sharded table must be in host memory");
  const bool gathers = arguments.action == Action::kGather;
  const char* const batch_name = gathers ? "out" : "src";
  ops::Machine machine = setting.machine;
  if (options.threads != 0) machine.threads = options.threads;
  Request request{.shard = read_view(arguments.shard, "shard"),
                  .indices = read_view(arguments.indices, "indices"),
                  .batch = read_view(arguments.batch, batch_name),
                  .terms = {},
                  .mover = {machine, {options.parallel_for, options.parallel_for_context}}};
  check_shapes(request, setting.local_rows, batch_name);
  request.rule = read_rule(request, arguments.reduction, options, setting.rows);
  const Named shard{request.shard, "shard"};
  const Named batch{request.batch, batch_name};
  check_overlaps(gathers ? batch : shard, gathers ? shard : batch, request.indices);
  request.terms = make_terms(arguments, request.shard.layout, options.relaxed != 0, setting.table);
  return request;
}

}  // namespace rf::sharded
