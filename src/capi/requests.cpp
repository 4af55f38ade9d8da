// The functions of requests and groups.
#include "async/group.hpp"
#include "capi/boundary.hpp"

using rf::async::Group;
using rf::async::Request;
using rf::capi::require;
using rf::capi::to_status;

namespace {

Request& open(rf_request* request) { return Request::from_handle(require(request, "request")); }

}  // namespace

rf_status rf_request_test(rf_request* request, int* out_done) {
  return to_status(__func__, [&] {
    require(out_done, "out_done") = 0;
    open(request).test(*out_done);
  });
}

rf_status rf_request_wait(rf_request* request) {
  return to_status(__func__, [&] { open(request).wait(); });
}

rf_status rf_request_notify(rf_request* request, rf_completion_callback callback, void* context) {
  return to_status(__func__, [&] { open(request).notify(callback, context); });
}

rf_status rf_request_start(rf_request* request) {
  return to_status(__func__, [&] { rf::async::restart(open(request)); });
}

void rf_request_destroy(rf_request* request) {
  if (request != nullptr) Request::from_handle(*request).drop_handle();
}

rf_status rf_group_start() { return to_status(__func__, Group::start); }

rf_status rf_group_end(const rf_group_options* options) {
  const rf_status status = to_status(__func__, [&] { Group::end(options); });
  if (status != RF_OK) rf::capi::clear_request(options);
  return status;
}
