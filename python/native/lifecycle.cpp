// Making, inspecting and ending communicators.
#include <algorithm>
#include <cstring>
#include <optional>

#include "arguments.hpp"
#include "bindings.hpp"

namespace rf::python {
namespace {

using Object = nb::handle;

// Its strings last as long as given and path.
struct Options {
  explicit Options(const nb::kwargs& given) {
    static constexpr std::array<std::string_view, 8> kNames = {
        "timeout", "algorithm", "protocol",          "tuning_file",
        "relaxed", "transport", "network_interface", "host_label"};
    for (const auto [key, value] : given) (void)to_choice(key, "an option", kNames);
    const auto get = [&](const char* name) { return given.get(name, nb::none()); };
    const auto text = [&](const char* name) { return to_text(get(name), name); };
    path = get("tuning_file");
    if (nb::hasattr(path, "__fspath__")) path = path.attr("__fspath__")();
    fields.struct_size = sizeof fields;
    fields.timeout_seconds = to_timeout(get("timeout"));
    fields.algorithm = text("algorithm");
    fields.protocol = text("protocol");
    fields.on_wait = run_signal_handlers;
    fields.tuning_file = to_text(path, "tuning_file");
    fields.relaxed = to_bool(get("relaxed")) ? 1 : 0;
    fields.transport = text("transport");
    fields.network_interface = text("network_interface");
    fields.host_label = text("host_label");
  }

  rf_comm_options fields{};
  nb::object path;
};

// make(&comm) gives a status. None if it leaves comm null.
template <typename Make>
nb::object wrap(const Make& make) {
  rf_comm* comm = nullptr;
  const rf_status status = make(&comm);
  auto owner = comm == nullptr ? nullptr : std::make_unique<Communicator>(comm);
  check(status);
  return nb::cast(owner.release(), nb::rv_policy::take_ownership);
}

template <typename Create>
nb::object create(const nb::kwargs& given, const Create& call) {
  const Options options(given);
  return wrap(
      [&](rf_comm** out) { return without_gil([&] { return call(&options.fields, out); }); });
}

nb::object init(const nb::kwargs& options) {
  // Creations from the environment must not overlap. A forked child has none under way.
  static std::optional<unsigned> busy_since_fork;
  if (busy_since_fork == fork_count()) raise_invalid("another thread is in rankfold.init()");
  busy_since_fork = fork_count();
  const auto done = [](std::optional<unsigned>* busy) { busy->reset(); };
  const std::unique_ptr<std::optional<unsigned>, decltype(done)> guard(&busy_since_fork);
  return create(options, rf_comm_create_from_env);
}

nb::bytes unique_id(Object network_interface) {
  const rf_unique_id_options options{sizeof options,
                                     to_text(network_interface, "network_interface")};
  rf_unique_id id;
  check(rf_get_unique_id(&options, &id));
  return nb::bytes(id.bytes, sizeof id.bytes);
}

nb::object from_id(Object given, Object rank, Object size, const nb::kwargs& options) {
  rf_unique_id id;
  // The message must not show what may be a secret.
  if (!nb::isinstance<nb::bytes>(given) || nb::len(given) != sizeof id.bytes) {
    raise_invalid("id should be the {} bytes that rankfold.unique_id() gave", sizeof id.bytes);
  }
  std::memcpy(id.bytes, nb::borrow<nb::bytes>(given).data(), sizeof id.bytes);
  return create(options, [&id, own = to_int(rank, "rank"), all = to_int(size, "size")](
                             const rf_comm_options* fields, rf_comm** out) {
    return rf_comm_create(&id, own, all, fields, out);
  });
}

int set_in_store(void* store, const char* key, const void* value, size_t bytes) {
  return with_gil(
      [&] { Object(static_cast<PyObject*>(store)).attr("set")(key, nb::bytes(value, bytes)); });
}

int get_from_store(void* store, const char* key, void* room, size_t capacity, size_t* out_bytes) {
  return with_gil([&] {
    const nb::object found = Object(static_cast<PyObject*>(store)).attr("get")(key);
    const nb::bytes value = found.is_none() ? nb::bytes("") : nb::bytes(found);
    *out_bytes = value.size();
    std::memcpy(room, value.data(), std::min(capacity, value.size()));
  });
}

nb::object from_store(Object given, Object rank, Object size, const nb::kwargs& options) {
  const rf_store store{sizeof store, given.ptr(), set_in_store, get_from_store};
  return create(options, [&store, own = to_int(rank, "rank"), all = to_int(size, "size")](
                             const rf_comm_options* fields, rf_comm** out) {
    return rf_comm_create_from_store(&store, own, all, fields, out);
  });
}

nb::object split(Communicator& self, Object color, Object key, const nb::kwargs& given) {
  int group = -1;
  int order = 0;
  const Options options = self.check_or_refuse([&] {
    if (!color.is_none()) group = to_int(color, "color");
    order = to_int(key, "key");
    return Options(given);
  });
  return wrap([&](rf_comm** out) {
    return self.in_turn(
        [&](rf_comm* comm) { return rf_comm_split(comm, group, order, &options.fields, out); });
  });
}

nb::object dup(Communicator& self, const nb::kwargs& options) {
  return split(self, nb::int_(0), nb::int_(0), options);
}

nb::object shrink(Communicator& self, Object exclude, Object timeout, Object allow_minority) {
  std::vector<int32_t> ranks;
  for (const nb::object& rank : to_items(exclude, "exclude")) {
    ranks.push_back(to_int(rank, "an entry of exclude"));
  }
  const rf_shrink_options options{sizeof options,
                                  to_timeout(timeout),
                                  ranks.data(),
                                  ranks.size(),
                                  to_bool(allow_minority) ? 1 : 0,
                                  0};
  return wrap([&](rf_comm** out) {
    return self.in_turn([&](rf_comm* comm) { return rf_comm_shrink(comm, &options, out); });
  });
}

nb::object failure_of(const Communicator& self) {
  rf_error_info info;
  check(rf_comm_get_error(self.handle(), &info));
  return info.status == RF_OK ? nb::none() : make_error(info);
}

nb::dict rank_info(const Communicator& self, Object rank) {
  rf_rank_info info;
  const int wanted = to_int(rank, "rank");
  check(rf_comm_get_rank_info(self.handle(), wanted, &info));
  nb::dict fields;
  fields["host"] = info.host;
  fields["host_count"] = info.host_count;
  fields["transport"] = info.transport;
  fields["address"] = info.address;
  return fields;
}

nb::str to_repr(const Communicator& self) {
  return nb::str("<rankfold.Communicator: rank {} of {}{}>")
      .format(self.rank(), self.size(), self.is_closed() ? ", closed" : "");
}

}  // namespace

void bind_lifecycle(nb::module_& module, nb::class_<Communicator>& type) {
  const nb::arg options("options");
  module.def("init", &init, options,
             "Joins the job that a launcher started. Without one, makes a world of one.");
  module.def("unique_id", &unique_id, any("network_interface") = nb::none(),
             "Makes an id for Communicator.from_id. It is the job's secret.");
  module.def("_close_all", &Communicator::close_all);

  type.def_static("from_id", &from_id, any("id"), any("rank"), any("size"), options,
                  "Joins the communicator that id names.")
      .def_static("from_store", &from_store, any("store"), any("rank"), any("size"), options,
                  "Joins the ranks that call this on the same key-value store.")
      .def_prop_ro("rank", &Communicator::rank)
      .def_prop_ro("size", &Communicator::size)
      .def_prop_ro("closed", &Communicator::is_closed)
      .def_prop_ro("error", &failure_of, "The error that ended the communicator, or None.")
      .def("rank_info", &rank_info, any("rank"), "Where a rank is, and what reaches it.")
      .def("split", &split, any("color"), any("key") = 0, options,
           "A communicator of the ranks with this color, in the order of their keys.")
      .def("dup", &dup, options, "A second communicator of the same ranks.")
      .def("shrink", &shrink, any("exclude") = nb::tuple(), nb::kw_only(),
           any("timeout") = nb::none(), any("allow_minority") = false,
           "A working communicator of the ranks that call this, in their old order.")
      .def("abort", &Communicator::abort, "Makes blocked and later calls fail, on every rank.")
      .def(
          "finalize", [](Communicator& self) { check(self.in_turn(rf_comm_finalize)); },
          "Waits until the others have matched all calls. Only close() may follow.")
      .def("close", &Communicator::close, "Frees the communicator, without waiting for any rank.")
      .def("__enter__", [](nb::object self) { return self; })
      .def("__exit__", [](Communicator& self, const nb::args&) { self.close(); })
      .def("__repr__", &to_repr);
}

}  // namespace rf::python
