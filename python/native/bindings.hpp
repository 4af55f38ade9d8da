// The parts of the module. Each is defined in the file of its name.
#pragma once

#include "communicator.hpp"

namespace rf::python {

void bind_lifecycle(nb::module_& module, nb::class_<Communicator>& type);
void bind_collectives(nb::class_<Communicator>& type);
void bind_transfers(nb::class_<Communicator>& type);
void bind_indexed(nb::module_& module);
void bind_hlo(nb::module_& module);
void bind_sharded(nb::module_& module);

}  // namespace rf::python
