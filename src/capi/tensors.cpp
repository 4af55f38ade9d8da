// The indexed kernels. Each op is stated once, as a Request, which is then run or kept as a plan.
#include <algorithm>

#include "base/options.hpp"
#include "capi/boundary.hpp"
#include "capi/recent_plans.hpp"
#include "ops/lowering.hpp"
#include "ops/options.hpp"
#include "ops/plan.hpp"

struct rf_tensor_plan final : rf::ops::Plan {};

namespace rf::capi {
namespace {

using ops::Op;
using ops::read_tensor_options;

struct Request {
  Op op;
  const rf_tensor* x = nullptr;
  const rf_tensor* indices = nullptr;
  const rf_tensor* updates = nullptr;
  const rf_tensor* out = nullptr;
  const rf_tensor* argmax = nullptr;
  int axis = 0;
  int batch_dims = 0;
  rf_reduction reduction = RF_REDUCE_NONE;
  const rf_pool_window* window = nullptr;
};

void read_tensor(ops::Call& call, ops::Operand operand, const rf_tensor* tensor) {
  const char* name = ops::operand_name(call.op, operand);
  call.tensors[operand] = ops::read_layout(require(tensor, name), name);
}

// All but the outputs and the options.
ops::Call read_inputs(const Request& request) {
  ops::Call call;
  call.op = request.op;
  call.axis = request.axis;
  call.batch_dims = request.batch_dims;
  call.reduction = request.reduction;
  const bool only_in_place = call.op == Op::kScatterRows || call.op == Op::kScatterFlat;
  if (!only_in_place) read_tensor(call, ops::kX, request.x);
  if (call.op == Op::kMaxPool) {
    call.window = read_options(&require(request.window, "window"), "window");
  } else {
    read_tensor(call, ops::kIndices, request.indices);
  }
  if (only_in_place || call.op == Op::kScatterElements) {
    read_tensor(call, ops::kUpdates, request.updates);
  }
  return call;
}

ops::Plan make_plan(const Request& request, const rf_tensor_options& options) {
  ops::Call call = read_inputs(request);
  read_tensor(call, ops::kOut, request.out);
  if (request.argmax != nullptr) read_tensor(call, ops::kArgmax, request.argmax);
  call.out_of_range = options.out_of_range;
  call.negative_indices = options.negative_indices != 0;
  call.relaxed = options.relaxed != 0;
  call.is_on_device = options.memory == RF_MEMORY_CUDA;
  return {call,
          {.threads = options.threads},
          options.variant,
          {options.parallel_for, options.parallel_for_context}};
}

// Returns false if the call's plan is not to be remembered. Only plans that count no threads are,
// so the options about threads are no part of the key.
bool make_key(const Request& request, const rf_tensor_options& options, PlanKey& key) {
  for (const int word :
       {static_cast<int>(request.op), request.axis, request.batch_dims, request.reduction,
        options.out_of_range, options.negative_indices, options.relaxed, options.memory}) {
    key.add(word);
  }
  if (request.window != nullptr) key.add(read_options(request.window, "window"));
  return *options.variant == '\0' && key.add(request.x) && key.add(request.indices) &&
         key.add(request.updates) && key.add(request.out) && key.add(request.argmax);
}

ops::Buffers buffers_of(const rf_tensor_data& data) {
  return {static_cast<const std::byte*>(data.x),
          static_cast<const std::byte*>(data.indices),
          static_cast<const std::byte*>(data.updates),
          static_cast<std::byte*>(data.out),
          static_cast<std::byte*>(data.argmax),
          data.stream,
          static_cast<std::byte*>(data.workspace),
          data.workspace_bytes,
          data.index_fault};
}

rf_status run(const char* function, const Request& request, const rf_tensor_options* given) {
  const auto data = [](const rf_tensor* tensor) {
    return tensor == nullptr ? nullptr : tensor->data;
  };
  return to_status(function, [&] {
    const rf_tensor_options options = read_tensor_options(given);
    const ops::Buffers buffers =
        buffers_of({0, data(request.x), data(request.indices), data(request.updates),
                    data(request.out), data(request.argmax), options.stream, options.workspace,
                    options.workspace_bytes, options.index_fault});
    PlanKey key;
    const bool has_key = make_key(request, options, key);
    if (const ops::Plan* recent = has_key ? find_recent_plan(key) : nullptr) {
      recent->run(buffers);
      return;
    }
    ops::Plan plan = make_plan(request, options);
    plan.run(buffers);
    if (has_key && plan.is_small()) remember_plan(key, std::move(plan));
  });
}

rf_status keep(const char* function, const Request& request, const rf_tensor_options* given,
               rf_tensor_plan** out_plan) {
  return to_status(function, [&] {
    require(out_plan, "out_plan") = nullptr;
    const rf_tensor_options options = read_tensor_options(given);
    if (options.stream != nullptr || options.workspace != nullptr ||
        options.index_fault != nullptr) {
      throw_invalid("a plan takes its stream, workspace and index_fault from each run's data");
    }
    *out_plan = new rf_tensor_plan{make_plan(request, options)};
  });
}

rf_status report_shape(const char* function, const Request& request,
                       ops::Shape (*shape_of)(const ops::Call&), rf_shape* out_shape) {
  return to_status(function, [&] {
    const ops::Shape shape = shape_of(read_inputs(request));
    require(out_shape, "out_shape") = {static_cast<int32_t>(shape.size()), 0, {}};
    std::ranges::copy(shape, out_shape->sizes);
  });
}

Request gather(Op op, const rf_tensor* x, const rf_tensor* indices, int axis, int batch_dims,
               const rf_tensor* out) {
  return {.op = op, .x = x, .indices = indices, .out = out, .axis = axis, .batch_dims = batch_dims};
}

Request scatter(Op op, const rf_tensor* x, const rf_tensor* indices, const rf_tensor* updates,
                int axis, rf_reduction reduction, const rf_tensor* out) {
  return {op, x, indices, updates, out, nullptr, axis, 0, reduction};
}

Request pool(const rf_tensor* x, const rf_pool_window* window, const rf_tensor* out,
             const rf_tensor* argmax) {
  return {.op = Op::kMaxPool, .x = x, .out = out, .argmax = argmax, .window = window};
}

}  // namespace
}  // namespace rf::capi

using rf::capi::gather;
using rf::capi::keep;
using rf::capi::pool;
using rf::capi::run;
using rf::capi::scatter;
using rf::ops::Op;

rf_status rf_tensor_gather(const rf_tensor* x, const rf_tensor* indices, int axis, int batch_dims,
                           const rf_tensor* out, const rf_tensor_options* options) {
  return run(__func__, gather(Op::kGather, x, indices, axis, batch_dims, out), options);
}

rf_status rf_tensor_gather_elements(const rf_tensor* x, const rf_tensor* indices, int axis,
                                    const rf_tensor* out, const rf_tensor_options* options) {
  return run(__func__, gather(Op::kGatherElements, x, indices, axis, 0, out), options);
}

rf_status rf_tensor_scatter_elements(const rf_tensor* x, const rf_tensor* indices,
                                     const rf_tensor* updates, int axis, rf_reduction reduction,
                                     const rf_tensor* out, const rf_tensor_options* options) {
  return run(__func__, scatter(Op::kScatterElements, x, indices, updates, axis, reduction, out),
             options);
}

rf_status rf_tensor_scatter_rows(const rf_tensor* table, const rf_tensor* indices,
                                 const rf_tensor* src, rf_reduction reduction,
                                 const rf_tensor_options* options) {
  return run(__func__, scatter(Op::kScatterRows, nullptr, indices, src, 0, reduction, table),
             options);
}

rf_status rf_tensor_scatter_flat(const rf_tensor* table, const rf_tensor* indices,
                                 const rf_tensor* src, rf_reduction reduction,
                                 const rf_tensor_options* options) {
  return run(__func__, scatter(Op::kScatterFlat, nullptr, indices, src, 0, reduction, table),
             options);
}

rf_status rf_tensor_max_pool(const rf_tensor* x, const rf_pool_window* window, const rf_tensor* out,
                             const rf_tensor* argmax, const rf_tensor_options* options) {
  return run(__func__, pool(x, window, out, argmax), options);
}

rf_status rf_tensor_gather_shape(const rf_tensor* x, const rf_tensor* indices, int axis,
                                 int batch_dims, rf_shape* out_shape) {
  return rf::capi::report_shape(__func__,
                                gather(Op::kGather, x, indices, axis, batch_dims, nullptr),
                                rf::ops::gather_shape, out_shape);
}

rf_status rf_tensor_max_pool_shape(const rf_tensor* x, const rf_pool_window* window,
                                   rf_shape* out_shape) {
  return rf::capi::report_shape(__func__, pool(x, window, nullptr, nullptr), rf::ops::pool_shape,
                                out_shape);
}

rf_status rf_tensor_plan_gather(const rf_tensor* x, const rf_tensor* indices, int axis,
                                int batch_dims, const rf_tensor* out,
                                const rf_tensor_options* options, rf_tensor_plan** out_plan) {
  return keep(__func__, gather(Op::kGather, x, indices, axis, batch_dims, out), options, out_plan);
}

rf_status rf_tensor_plan_gather_elements(const rf_tensor* x, const rf_tensor* indices, int axis,
                                         const rf_tensor* out, const rf_tensor_options* options,
                                         rf_tensor_plan** out_plan) {
  return keep(__func__, gather(Op::kGatherElements, x, indices, axis, 0, out), options, out_plan);
}

rf_status rf_tensor_plan_scatter_elements(const rf_tensor* x, const rf_tensor* indices,
                                          const rf_tensor* updates, int axis,
                                          rf_reduction reduction, const rf_tensor* out,
                                          const rf_tensor_options* options,
                                          rf_tensor_plan** out_plan) {
  return keep(__func__, scatter(Op::kScatterElements, x, indices, updates, axis, reduction, out),
              options, out_plan);
}

rf_status rf_tensor_plan_scatter_rows(const rf_tensor* table, const rf_tensor* indices,
                                      const rf_tensor* src, rf_reduction reduction,
                                      const rf_tensor_options* options, rf_tensor_plan** out_plan) {
  return keep(__func__, scatter(Op::kScatterRows, nullptr, indices, src, 0, reduction, table),
              options, out_plan);
}

rf_status rf_tensor_plan_scatter_flat(const rf_tensor* table, const rf_tensor* indices,
                                      const rf_tensor* src, rf_reduction reduction,
                                      const rf_tensor_options* options, rf_tensor_plan** out_plan) {
  return keep(__func__, scatter(Op::kScatterFlat, nullptr, indices, src, 0, reduction, table),
              options, out_plan);
}

rf_status rf_tensor_plan_max_pool(const rf_tensor* x, const rf_pool_window* window,
                                  const rf_tensor* out, const rf_tensor* argmax,
                                  const rf_tensor_options* options, rf_tensor_plan** out_plan) {
  return keep(__func__, pool(x, window, out, argmax), options, out_plan);
}

rf_status rf_tensor_plan_run(const rf_tensor_plan* plan, const rf_tensor_data* data) {
  using rf::capi::require;
  return rf::capi::to_status(__func__, [&] {
    require(plan, "plan")
        .run(rf::capi::buffers_of(rf::read_options(&require(data, "data"), "data")));
  });
}

const char* rf_tensor_plan_variant(const rf_tensor_plan* plan) {
  return plan == nullptr ? nullptr : plan->variant().name;
}

size_t rf_tensor_plan_scratch_bytes(const rf_tensor_plan* plan) {
  return plan == nullptr ? 0 : plan->needs().scratch_bytes();
}

void rf_tensor_plan_destroy(rf_tensor_plan* plan) { delete plan; }
