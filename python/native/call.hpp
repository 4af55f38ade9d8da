// The arrays of one collective, send or receive, and its request if it has one.
#pragma once

#include "side.hpp"

namespace rf::python {

struct Call {
  struct RequestDeleter {
    void operator()(rf_request* handle) const { rf_request_destroy(handle); }
  };

  Side send;
  Side recv;
  bool is_in_place = false;  // Then send is empty, and recv is both.
  nb::object out;            // As the caller gave it, if it did.
  std::unique_ptr<rf_request, RequestDeleter> request;

  [[nodiscard]] const Side& input() const { return is_in_place ? recv : send; }

  // After success.
  [[nodiscard]] nb::object result() const {
    if (out.is_valid()) return out;
    return recv.empty() ? nb::none() : recv.array().deliver();
  }

  // In a forked child, any request has.
  [[nodiscard]] bool has_ended() const {
    int done = 0;
    return rf_request_test(request.get(), &done) != RF_OK || done != 0;
  }

  // The library's threads cannot copy on a device, so whoever finds that the request has ended
  // does.
  void empty_staging() {
    int done = 0;
    if (!recv.is_staged() || rf_request_test(request.get(), &done) != RF_OK) return;
    if (done != 0) recv.empty_staging();
  }
};

}  // namespace rf::python
