#include "sharded/mover.hpp"

#include <tuple>

#include "ops/gather/variants.hpp"

namespace rf::sharded {

void Mover::run(const ops::Call& call, const ops::Buffers& buffers) const {
  ops::Plan(call, machine_, {}, parallel_for_).run(buffers);
}

void Mover::take(const View& from, const View& indices, std::byte* out) const {
  if (indices.rows() == 0) return;
  ops::Call call;
  call.op = ops::Op::kGather;
  call.tensors[ops::kX] = from.layout;
  call.tensors[ops::kIndices] = indices.layout;
  call.tensors[ops::kOut] = from.like(indices.rows(), out).layout;
  run(call, {.x = from.data, .indices = indices.data, .out = out});
}

void Mover::update(const View& table, const View& indices, const View& src,
                   rf_reduction reduction) const {
  if (indices.rows() == 0) return;
  ops::Call call;
  call.op = ops::Op::kScatterRows;
  call.reduction = reduction;
  call.out_of_range = RF_INDEX_SKIP;
  call.tensors[ops::kIndices] = indices.layout;
  call.tensors[ops::kUpdates] = src.layout;
  call.tensors[ops::kOut] = table.layout;
  run(call, {.indices = indices.data, .updates = src.data, .out = table.data});
}

// As a scatter of nothing into a copy.
void Mover::copy(const View& from, const View& to) const {
  ops::Shape nothing = from.layout.shape;
  nothing[0] = 0;
  ops::Call call;
  call.op = ops::Op::kScatterElements;
  call.tensors[ops::kX] = from.layout;
  call.tensors[ops::kIndices] = View::dense(RF_I32, nothing, nullptr).layout;
  call.tensors[ops::kUpdates] = View::dense(from.layout.dtype, nothing, nullptr).layout;
  call.tensors[ops::kOut] = to.layout;
  run(call, {.x = from.data, .out = to.data});
}

void Mover::collect(std::span<const int64_t> sources, const View& out) const {
  if (out.layout.count == 0) return;
  constexpr int64_t kAddresses = int64_t{1} << 60;
  const int64_t row_bytes = out.row_bytes();
  ops::GatherProblem problem{.width = 1,
                             .count = out.rows() * row_bytes,
                             .loops = {},
                             .axis_stride = 1,
                             .rule = {RF_I64, RF_INDEX_UNCHECKED, false, kAddresses}};
  append_loop(problem.loops, {out.rows(), 0, 1, out.row_stride_bytes()});
  append_loop(problem.loops, {row_bytes, 1, 0, 1});
  close_loops(problem.loops);

  // Only these variants read nothing but the rows that are named.
  using ops::gather::kNarrowRows;
  using ops::gather::kWholeRows;
  const ops::gather::Cells cells(problem);
  ops::Planner planner(machine_);
  const bool is_whole = kWholeRows.serves(cells, planner) && kWholeRows.suits(cells, planner);
  const std::unique_ptr<ops::Work> work =
      (is_whole ? kWholeRows : kNarrowRows).plan(cells, planner);
  std::ignore = work->run({.x = reinterpret_cast<const std::byte*>(kOrigin),
                           .indices = std::as_bytes(sources).data(),
                           .out = out.data},
                          ops::Team(planner.needs, parallel_for_));
}

}  // namespace rf::sharded
