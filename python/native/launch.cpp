#include "launch.hpp"

#include <fmt/format.h>

#include "request.hpp"

namespace rf::python {

const Array& Launch::take_input(nb::handle x, nb::handle out) {
  call->is_in_place = !out.is_none() && out.is(x);
  if (call->is_in_place) {
    take_output(out);
  } else {
    call->send = Side(Array::input(x, "x"));
  }
  return call->input().array();
}

void Launch::take_output(nb::handle out) {
  call->recv = Side(Array::output(out, "out"));
  call->out = nb::borrow(out);
}

void Launch::take_output(nb::handle out, const Array& like, std::span<const int64_t> shape) {
  if (out.is_none()) {
    call->recv = Side(like.make_result(shape));
    return;
  }
  if (!call->is_in_place) take_output(out);
  const Array& array = call->recv.array();
  array.check_same_type(like);
  if (array.view().count() != product(shape)) {
    raise_invalid("out has {} elements, but the result has {}, in the shape [{}]",
                  array.view().count(), product(shape), fmt::join(shape, ", "));
  }
}

void Launch::read(Style style) {
  options.struct_size = sizeof options;
  options.timeout_seconds = to_timeout(style.timeout);
  is_async_ = to_bool(style.async_op);
}

void Launch::place() {
  Placement placement;
  call->send.add_to(placement);
  call->recv.add_to(placement);
  if (!placement.is_on_device()) return;
  call->send.stage(is_uneven);
  call->recv.stage(is_uneven);
  if (is_uneven) return;
  placement.apply_to(options);
}

void Launch::before_call() {
  comm.release_orphans();
  if (!is_async_) return;
  options.out_request = &request_;
  if (!call->recv.has_copy() || call->recv.is_staged()) return;
  options.on_complete_context = &call->recv;
  options.on_complete = [](void* recv, rf_status status) {
    if (status == RF_OK) static_cast<const Side*>(recv)->copy_out();
  };
}

nb::object Launch::after_call(rf_status status) {
  if (request_ == nullptr) {
    check(status);
    call->recv.empty_staging();
    return call->result();
  }
  call->request.reset(request_);
  auto request = std::make_unique<Request>(comm, call);
  check(status);
  nb::object result = nb::cast(request.release(), nb::rv_policy::take_ownership);
  // So that out is filled even if nobody asks.
  if (call->recv.is_staged()) result.attr("add_done_callback")(result.type().attr("done"));
  return result;
}

}  // namespace rf::python
