// The extension module rankfold._native.
#include <nanobind/ndarray.h>

#include "arguments.hpp"
#include "bindings.hpp"
#include "request.hpp"

namespace rf::python {
namespace {

nb::ndarray<nb::numpy, uint8_t> shared_bytes(size_t bytes) {
  void* memory = nullptr;
  check(without_gil([&] { return rf_mem_alloc(std::max<size_t>(bytes, 1), nullptr, &memory); }));
  const nb::capsule owner(memory, [](void* unused) noexcept { rf_mem_free(unused); });
  return {memory, {bytes}, owner};
}

void bind_requests(nb::module_& module) {
  nb::class_<Request>(module, "Request", nb::is_generic(), nb::is_final(),
                      nb::is_weak_referenceable(), "A call that goes on in the background.")
      .def("wait", &Request::wait, any("timeout") = nb::none(),
           "Gives the call's result, or raises its error.")
      .def("done", &Request::is_done, "Whether the call has ended, well or not.")
      .def("add_done_callback", &Request::add_done_callback, any("callback"),
           "Runs callback(request) once the call has ended.");
  module.def("_next_ended", &Request::next_ended);
  module.def("_stop_callbacks", &Request::stop_callbacks);
}

void bind_all(nb::module_& module) {
  // Objects that daemon threads or other extensions hold at exit are no defect.
  nb::set_leak_warnings(false);
  set_up_gil();
  set_up_arrays();
  module.attr("__version__") = rf_version();
  module.def("_shared_bytes", &shared_bytes);

  nb::class_<Communicator> type(module, "Communicator", nb::is_final(), nb::is_weak_referenceable(),
                                "One rank's place among the ranks that make calls together.");
  bind_lifecycle(module, type);
  bind_collectives(type);
  bind_transfers(type);
  bind_requests(module);
  bind_indexed(module);
  bind_hlo(module);
  bind_sharded(module);
}

}  // namespace
}  // namespace rf::python

NB_MODULE(_native, module) { rf::python::bind_all(module); }
