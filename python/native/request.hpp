// A call that goes on while Python does other things.
#pragma once

#include "communicator.hpp"

namespace rf::python {

class Request {
 public:
  // call is under way on comm.
  Request(Communicator& comm, std::shared_ptr<Call> call);
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request();

  [[nodiscard]] nb::object wait(nb::handle timeout);
  [[nodiscard]] bool is_done();
  void add_done_callback(nb::handle callback);

  // For the thread of rankfold._callbacks. Waits for a request with callbacks to end, and gives it
  // and them. After stop_callbacks, gives None once there are no more.
  [[nodiscard]] static nb::object next_ended();
  static void stop_callbacks();

 private:
  [[nodiscard]] rf_status wait_at_most(double seconds, bool& has_ended);

  nb::object keeper_;  // Of comm_.
  Communicator& comm_;
  std::shared_ptr<Call> call_;
  bool has_ended_ = false;
  nb::object result_;
  // While callbacks are due, the request keeps itself alive.
  nb::object callbacks_;
  nb::object self_;
};

}  // namespace rf::python
