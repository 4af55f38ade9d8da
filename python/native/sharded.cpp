// Tables that are split across ranks.
#include <algorithm>
#include <optional>

#include "bindings.hpp"
#include "tensor.hpp"

namespace rf::python {
namespace {

using Object = nb::handle;

// If one rank's arguments cannot be read, it makes the call with ones that the library refuses.
// That tells the others, and leaves the communicator usable.
template <typename Read, typename Refused>
void read_or_tell(Communicator& comm, const Read& read, const Refused& refused) {
  try {
    read();
  } catch (const std::exception&) {
    (void)comm.in_turn(refused);
    check(RF_OK);
    throw;
  }
}

class ShardedTable {
 public:
  ShardedTable(Communicator& comm, Object shard, Object sharding)
      : keeper_(nb::find(comm)), comm_(comm), shard_(nb::borrow(shard)) {
    // In the order of rf_sharding.
    static constexpr std::array<std::string_view, 2> kShardings = {"blocks", "cyclic"};
    rf_sharded_table_options options{sizeof options, 0, 0};
    int64_t rows = -1;
    const auto create = [&](rf_comm* handle) {
      return rf_sharded_table_create(handle, rows, &options, &table_);
    };
    const auto read = [&] {
      options.sharding = to_choice(sharding, "sharding", kShardings);
      const Array array = Array::input(shard, "shard");
      array.check_on_host();
      if (array.view().ndim == 0) raise_invalid("shard is a scalar, but it should have rows");
      rows = array.view().rows();
    };
    read_or_tell(comm, read, create);
    const rf_status status = comm.in_turn(create);
    if (table_ != nullptr) comm.own(table_);
    check(status);
  }
  ShardedTable(const ShardedTable&) = delete;
  ShardedTable& operator=(const ShardedTable&) = delete;
  ~ShardedTable() { comm_.release(table_); }

  [[nodiscard]] nb::object comm() const { return keeper_; }
  [[nodiscard]] nb::object shard() const { return shard_; }
  [[nodiscard]] int64_t rows() const { return rf_sharded_table_rows(table()); }

  [[nodiscard]] nb::tuple locate(Object row) const {
    int rank = 0;
    int64_t local_row = 0;
    const int64_t wanted = to_int64(row, "row");
    check(rf_sharded_table_locate(table(), wanted, &rank, &local_row));
    return nb::make_tuple(rank, local_row);
  }

  nb::object gather(Object indices, Object out, Object shard, Object out_of_range,
                    Object negative_indices, Object threads) {
    rf_tensor_options options{};
    std::optional<Tensor> rows;
    std::optional<Tensor> index;
    std::optional<Tensor> result;
    const auto read = [&] {
      options = to_tensor_options(out_of_range, negative_indices, threads);
      rows.emplace(Array::input(shard.is_none() ? shard_ : shard, "shard"));
      index.emplace(Array::indices(indices, rows->array()));
      std::vector<int64_t> shape(index->shape().begin(), index->shape().end());
      std::ranges::copy(rows->array().view().row_shape(), std::back_inserter(shape));
      result.emplace(out.is_none() ? rows->array().make_result(shape) : Array::output(out, "out"));
      for (const Tensor* each : {&*rows, &*index, &*result}) each->array().check_on_host();
    };
    read_or_tell(comm_, read, [&](rf_comm*) {
      return rf_sharded_gather(table_, nullptr, nullptr, nullptr, nullptr);
    });
    check(comm_.in_turn([&](rf_comm*) {
      return rf_sharded_gather(table_, rows->get(), index->get(), result->get(), &options);
    }));
    return result->deliver();
  }

  nb::object scatter_rows(Object indices, Object src, Object reduction, Object shard,
                          Object relaxed, Object out_of_range, Object negative_indices,
                          Object threads) {
    rf_tensor_options options{};
    rf_reduction chosen = RF_REDUCE_NONE;
    std::optional<Tensor> rows;
    std::optional<Tensor> index;
    std::optional<Tensor> values;
    const auto read = [&] {
      options = to_tensor_options(out_of_range, negative_indices, threads);
      options.relaxed = to_bool(relaxed) ? 1 : 0;
      chosen = to_reduction(reduction);
      rows.emplace(Array::output(shard.is_none() ? shard_ : shard, "shard"));
      index.emplace(Array::indices(indices, rows->array()));
      values.emplace(Array::input(src, "src", &rows->array()));
      for (const Tensor* each : {&*rows, &*index, &*values}) each->array().check_on_host();
    };
    read_or_tell(comm_, read, [&](rf_comm*) {
      return rf_sharded_scatter(table_, nullptr, nullptr, nullptr, chosen, nullptr);
    });
    check(comm_.in_turn([&](rf_comm*) {
      return rf_sharded_scatter(table_, rows->get(), index->get(), values->get(), chosen, &options);
    }));
    return rows->deliver();
  }

 private:
  [[nodiscard]] const rf_sharded_table* table() const {
    (void)comm_.handle();
    return table_;
  }

  nb::object keeper_;  // Of comm_.
  Communicator& comm_;
  nb::object shard_;
  rf_sharded_table* table_ = nullptr;
};

}  // namespace

void bind_sharded(nb::module_& module) {
  nb::class_<ShardedTable> type(module, "ShardedTable", nb::is_generic(), nb::is_final(),
                                "A table whose rows are split across the ranks of a communicator.");
  type.def(nb::init<Communicator&, Object, Object>(), nb::arg("comm"), any("shard"),
           any("sharding") = "blocks")
      .def_prop_ro("comm", &ShardedTable::comm)
      .def_prop_ro("shard", &ShardedTable::shard, "This rank's rows.")
      .def_prop_ro("rows", &ShardedTable::rows, "The rows of all shards together.")
      .def("locate", &ShardedTable::locate, any("row"),
           "Which rank has a row, and where in its shard.");
  const auto shard = any("shard") = nb::none();
  def_indexed(type, "gather", "The rows with these indices into the whole table.",
              &ShardedTable::gather, any("indices"), any("out") = nb::none(), nb::kw_only(), shard);
  def_indexed(type, "scatter_rows", "table[indices[r]] op= src[r] for all ranks, in rank order.",
              &ShardedTable::scatter_rows, any("indices"), any("src"), any("reduction") = "none",
              nb::kw_only(), shard, any("relaxed") = false);
}

}  // namespace rf::python
