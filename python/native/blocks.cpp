#include "blocks.hpp"

namespace rf::python {
namespace {

// Far more than any memory, and small enough that no sum or product below overflows.
constexpr int64_t kMostElements = int64_t{1} << 50;

template <typename Open>
std::vector<Array> open_list(nb::handle list, const char* name, nb::handle counts, int size,
                             const Open& open) {
  if (!counts.is_none()) raise_invalid("{} is a list, which takes the place of counts", name);
  const std::vector<nb::object> items = to_items(list, name);
  if (std::ssize(items) != size) {
    raise_invalid("{} is a list of {}, but there are {} ranks", name, items.size(), size);
  }
  std::vector<Array> blocks;
  blocks.reserve(items.size());
  for (const nb::object& item : items) blocks.emplace_back(open(item)).check_same_type(blocks[0]);
  return blocks;
}

}  // namespace

Rows::Rows(nb::handle counts, const char* name, int size)
    : name_(name), rows_(to_int64s(counts, name)) {
  if (std::ssize(rows_) != size) {
    raise_invalid("{} has {} entries, but there are {} ranks", name, rows_.size(), size);
  }
  for (const int64_t rows : rows_) {
    if (rows < 0 || rows > kMostElements) raise_invalid("{} has the entry {}", name, rows);
    total_ += rows;
  }
}

Rows::Rows(const Array& array, int size)
    : rows_(size, array.view().rows() / size), total_(array.view().rows()) {
  if (total_ % size != 0) {
    raise_invalid("{} has {} rows, which {} ranks cannot share equally", array.name(), total_,
                  size);
  }
}

void Rows::divide(Side& side, const Array& like) const {
  const size_t row = side.to_count(like.view().row_count());
  std::vector<size_t> counts;
  counts.reserve(rows_.size());
  for (const int64_t rows : rows_) counts.push_back(rows * row);
  side.divide(std::move(counts));
}

void Rows::divide(Side& side) const {
  const Array& array = side.array();
  if (array.view().rows() != total_) {
    raise_invalid("{} add up to {}, but {} has {} rows", name_, total_, array.name(),
                  array.view().rows());
  }
  divide(side, array);
}

std::vector<int64_t> with_rows(const Array& like, int64_t rows) {
  const std::span row_shape = like.view().row_shape();
  if (rows != 0 && std::cmp_greater(like.view().row_count(), kMostElements / rows)) {
    raise_invalid("{} rows like those of {} fit in no memory", rows, like.name());
  }
  std::vector<int64_t> shape(row_shape.size() + 1, rows);
  std::ranges::copy(row_shape, shape.begin() + 1);
  return shape;
}

void take_input_list(Launch& launch, nb::handle x, nb::handle counts, Side::Layout layout) {
  const auto open = [](nb::handle item) { return Array::input(item, "an array of x"); };
  launch.call->send = Side(open_list(x, "x", counts, launch.comm.size(), open), layout);
}

void take_output_list(Launch& launch, nb::handle out, nb::handle counts) {
  const auto open = [](nb::handle item) { return Array::output(item, "an array of out"); };
  Call& call = *launch.call;
  call.recv =
      Side(open_list(out, "out", counts, launch.comm.size(), open), Side::Layout::kAnywhere);
  call.recv.array().check_same_type(call.send.array());
  call.out = nb::borrow(out);
}

void take_split(Launch& launch, nb::handle x, nb::handle out, nb::handle counts,
                Side::Layout layout) {
  Side& send = launch.call->send;
  const int rank = launch.comm.rank();
  const int size = launch.comm.size();
  if (is_list(x)) {
    take_input_list(launch, x, counts, layout);
    launch.take_output(out, send.array(rank), send.array(rank).view().shape());
    return;
  }
  const Array& input = launch.take_input(x);
  if (!counts.is_none()) {
    const Rows rows(counts, "counts", size);
    rows.divide(send);
    launch.take_output(out, input, with_rows(input, rows.of(rank)));
  } else if (const size_t count = input.view().count(); !out.is_none() && count % size == 0) {
    // out says what a block is, whatever the rows.
    launch.take_output(out, input, std::array{static_cast<int64_t>(count / size)});
  } else {
    launch.take_output(out, input, with_rows(input, Rows(input, size).of(rank)));
  }
}

void take_joined(Launch& launch, nb::handle out, nb::handle counts) {
  const Array& input = launch.call->send.array();
  if (is_list(out)) {
    take_output_list(launch, out, counts);
  } else if (counts.is_none()) {
    launch.take_output(out, input, with_rows(input, input.view().rows() * launch.comm.size()));
  } else {
    const Rows rows(counts, "counts", launch.comm.size());
    launch.take_output(out, input, with_rows(input, rows.total()));
    rows.divide(launch.call->recv, input);
  }
}

}  // namespace rf::python
