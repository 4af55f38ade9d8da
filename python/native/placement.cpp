#include "placement.hpp"

#include "communicator.hpp"

namespace rf::python {

void Placement::add_on_device(const Array& array) {
  if (array.device_index() != first_->device_index()) {
    raise_invalid("{} is {}, but {} is {}", array.name(), array.whereabouts(), first_->name(),
                  first_->whereabouts());
  }
  const nb::handle adapter = array.device_array();
  auto* const stream = reinterpret_cast<void*>(nb::cast<uintptr_t>(adapter.attr("stream_handle")));
  if (&array != first_ && stream != stream_) {
    raise_invalid("the frameworks of {} and {} are on different CUDA streams", first_->name(),
                  array.name());
  }
  stream_ = stream;
  all_follow_stream_ &= nb::cast<bool>(adapter.attr("follows_stream"));
}

void Placement::hand_back(const Array& result) const {
  if (all_follow_stream_ || result.view().bytes() == 0) return;
  const nb::object lone = nb::module_::import_("rankfold._devices").attr("lone_communicator")();
  rf_call_options options{};
  options.struct_size = sizeof options;
  apply_to(options);
  // It changes nothing, and its byte names the device.
  check(nb::cast<Communicator&>(lone).in_turn([&, byte = result.view().data](rf_comm* comm) {
    return rf_broadcast(comm, byte, byte, 1, RF_BYTE, 0, &options);
  }));
}

}  // namespace rf::python
