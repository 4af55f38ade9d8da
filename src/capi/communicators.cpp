// The functions that make, end and inspect communicators.
#include "async/group.hpp"
#include "base/cancellation.hpp"
#include "capi/boundary.hpp"
#include "capi/comm_handle.hpp"
#include "comm/create.hpp"
#include "comm/split.hpp"

using rf::capi::require;
using rf::capi::to_status;

namespace {

void create(const std::function<rf::comm::JoinRequest()>& meet, rf_comm** out_comm) {
  rf::async::submit_creation(nullptr,
                             [=] { *out_comm = new rf_comm(rf::comm::establish(meet())); });
}

void create(const rf::comm::JoinRequest& request, rf_comm** out_comm) {
  create([request] { return request; }, out_comm);
}

void split(rf_comm& parent, int color, int key, const rf_comm_options* options,
           rf_comm** out_comm) {
  const rf::NoCancellation no_cancellation;
  parent.queue()->check_usable();
  std::optional<rf::comm::SplitRequest> request;
  try {
    require(out_comm, "out_comm");
    request = {color, key, rf::comm::with_options(parent.origin(), options)};
  } catch (const std::exception&) {
    // In a group, this keeps its place among the splits.
    rf::async::submit_creation(parent.queue(), [&parent] {
      parent.queue()->check_usable();
      parent.refuse_collective();
    });
    throw;
  }
  rf::async::submit_creation(parent.queue(), [&parent, request, out_comm] {
    if (std::optional<rf::comm::Established> child = rf::comm::split(parent, *request)) {
      *out_comm = new rf_comm(*std::move(child));
    }
  });
}

}  // namespace

rf_status rf_get_unique_id(const rf_unique_id_options* options, rf_unique_id* out_id) {
  return to_status(__func__, [&] {
    const rf::NoCancellation no_cancellation;
    rf_unique_id& id = require(out_id, "out_id");
    id = rf::comm::make_unique_id(options);
  });
}

rf_status rf_comm_create(const rf_unique_id* id, int rank, int size, const rf_comm_options* options,
                         rf_comm** out_comm) {
  return to_status(__func__, [&] {
    const rf::NoCancellation no_cancellation;
    require(out_comm, "out_comm") = nullptr;
    create(rf::comm::request_from_id(require(id, "id"), rank, size, options), out_comm);
  });
}

rf_status rf_comm_create_from_env(const rf_comm_options* options, rf_comm** out_comm) {
  return to_status(__func__, [&] {
    const rf::NoCancellation no_cancellation;
    require(out_comm, "out_comm") = nullptr;
    create(rf::comm::request_from_environment(options), out_comm);
  });
}

rf_status rf_comm_create_from_store(const rf_store* store, int rank, int size,
                                    const rf_comm_options* options, rf_comm** out_comm) {
  return to_status(__func__, [&] {
    const rf::NoCancellation no_cancellation;
    require(out_comm, "out_comm") = nullptr;
    create(rf::comm::request_from_store(require(store, "store"), rank, size, options), out_comm);
  });
}

rf_status rf_comm_create_from_all_gather(rf_all_gather_function all_gather, void* context, int rank,
                                         int size, const rf_comm_options* options,
                                         rf_comm** out_comm) {
  return to_status(__func__, [&] {
    const rf::NoCancellation no_cancellation;
    require(out_comm, "out_comm") = nullptr;
    create(rf::comm::request_from_all_gather(all_gather, context, rank, size, options), out_comm);
  });
}

rf_status rf_comm_split(rf_comm* comm, int color, int key, const rf_comm_options* options,
                        rf_comm** out_comm) {
  if (out_comm != nullptr) *out_comm = nullptr;
  return to_status(__func__, [&] { split(require(comm, "comm"), color, key, options, out_comm); });
}

rf_status rf_comm_dup(rf_comm* comm, const rf_comm_options* options, rf_comm** out_comm) {
  if (out_comm != nullptr) *out_comm = nullptr;
  return to_status(__func__, [&] { split(require(comm, "comm"), 0, 0, options, out_comm); });
}

rf_status rf_comm_shrink(rf_comm* comm, const rf_shrink_options* options, rf_comm** out_comm) {
  return to_status(__func__, [&] {
    const rf::NoCancellation no_cancellation;
    require(out_comm, "out_comm") = nullptr;
    *out_comm = new rf_comm(require(comm, "comm").shrink(options));
  });
}

rf_status rf_comm_abort(rf_comm* comm) {
  if (comm != nullptr && comm->abort()) return RF_OK;
  return to_status(__func__, [&] {
    require(comm, "comm");
    rf::throw_invalid("comm belongs to the parent process");
  });
}

rf_status rf_comm_get_error(const rf_comm* comm, rf_error_info* out_info) {
  return to_status(__func__, [&] {
    rf_error_info& info = require(out_info, "out_info");
    const rf::Error* error = require(comm, "comm").failure();
    info = {RF_OK, 0, 0, nullptr, "", {}};
    if (error == nullptr) return;
    info = {error->status(), static_cast<int32_t>(error->ranks().size()),
            error->call(),   error->ranks().data(),
            error->what(),   {}};
  });
}

rf_status rf_comm_get_rank_info(const rf_comm* comm, int rank, rf_rank_info* out_info) {
  return to_status(__func__, [&] {
    rf_rank_info& info = require(out_info, "out_info");
    info = require(comm, "comm").routes().describe(rank);
  });
}

rf_status rf_comm_finalize(rf_comm* comm) {
  return to_status(__func__, [&] { require(comm, "comm").finalize(); });
}

void rf_comm_destroy(rf_comm* comm) {
  const rf::NoCancellation no_cancellation;
  delete comm;
}

int rf_comm_rank(const rf_comm* comm) { return comm == nullptr ? -1 : comm->rank(); }

int rf_comm_size(const rf_comm* comm) { return comm == nullptr ? -1 : comm->size(); }
