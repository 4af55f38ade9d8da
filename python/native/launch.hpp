// What all collectives, sends and receives share: from their arguments to a result or a request.
#pragma once

#include "arguments.hpp"
#include "communicator.hpp"

namespace rf::python {

// The arguments that every call ends with.
struct Style {
  nb::handle timeout;
  nb::handle async_op;
};

class Launch {
 public:
  explicit Launch(Communicator& communicator) : comm(communicator) {}

  // Sets call.send, or both sides if out is x. Gives the array.
  const Array& take_input(nb::handle x, nb::handle out = nb::none());
  // Sets call.recv to out, which must have the type of like and that many elements; or to a new
  // array of that shape.
  void take_output(nb::handle out, const Array& like, std::span<const int64_t> shape);
  void take_output(nb::handle out);

  // prepare(*this) reads the arguments, and gives a function that takes the rf_comm and makes the
  // call.
  template <typename Prepare>
  nb::object run_collective(Style style, const Prepare& prepare) {
    const auto make = comm.check_or_refuse([&] {
      read(style);
      auto prepared = prepare(*this);
      place();
      return prepared;
    });
    comm.await_hidden_dependencies(*call);
    comm.check_or_refuse([&] { call->input().fill_staging(); });
    nb::object result = finish(make);
    if (is_async_) comm.note_under_way(call);
    return result;
  }
  template <typename Prepare>
  nb::object run_transfer(Style style, const Prepare& prepare) {
    read(style);
    const auto make = prepare(*this);
    place();
    call->input().fill_staging();
    return finish(make);
  }

  Communicator& comm;
  // On the heap, since a request takes it over.
  std::shared_ptr<Call> call = std::make_shared<Call>();
  rf_call_options options{};
  // Whether ranks may move different amounts. The library takes such calls only in host memory.
  bool is_uneven = false;
  union {
    int64_t integer;
    double real;
  } scale{};

 private:
  void read(Style style);
  void place();
  void before_call();
  [[nodiscard]] nb::object after_call(rf_status status);

  template <typename Make>
  nb::object finish(const Make& make) {
    before_call();
    return after_call(comm.in_turn([&](rf_comm* handle) {
      call->input().copy_in();
      const rf_status status = make(handle);
      if (status == RF_OK && !is_async_) call->recv.copy_out();
      return status;
    }));
  }

  bool is_async_ = false;
  rf_request* request_ = nullptr;
};

// Adds a method that takes timeout and async_op after the given arguments, which must have begun
// those that go by keyword.
template <typename Function, typename... Arguments>
void def_call(nb::class_<Communicator>& type, const char* name, const char* summary,
              Function function, const Arguments&... arguments) {
  type.def(name, function, arguments..., any("timeout") = nb::none(), any("async_op") = false,
           summary);
}

}  // namespace rf::python
