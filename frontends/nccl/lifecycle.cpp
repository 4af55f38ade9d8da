// The functions that make, end and inspect communicators.
#include <algorithm>

#include "driver.hpp"
#include "group.hpp"
#include "shrink.hpp"

namespace rf::nccl {
namespace {

constexpr int kMostRanks = 1024;

// In a group, or if it is left in progress, out is set before the child is ready.
ncclResult_t submit_step(Step step, ncclComm_t* out) {
  Communicator* const child = step.child;
  ncclResult_t result = ncclSuccess;
  if (Group* group = Group::open()) {
    group->add(std::move(step));
  } else {
    result = run_steps({step}, step.is_blocking());
  }
  if (child != nullptr) *out = child->handle();
  return result;
}

void announce_version() {
  static std::atomic<bool> announced = false;
  if (announced.exchange(true)) return;
  log(LogLevel::kVersion, "NCCL version " + std::to_string(NCCL_MAJOR) + "." +
                              std::to_string(NCCL_MINOR) + "." + std::to_string(NCCL_PATCH) +
                              ", by rankfold " + rf_version());
}

Step creation(Communicator& child, const rf_unique_id& id, int rank, int size,
              const std::string& interface) {
  announce_version();
  return {nullptr, &child, false, [=](rf_comm* /*subject*/) {
            rf_comm* const comm = join(id, rank, size, interface);
            log(LogLevel::kInfo,
                "rank " + std::to_string(rank) + " of " + std::to_string(size) + " has joined");
            return comm;
          }};
}

ncclResult_t init_rank(const char* function, ncclComm_t* out, int size, int rank, int id_count,
                       const ncclUniqueId* ids, const ncclConfig_t* config) {
  return guard_member(function, nullptr, [&] {
    require(out, "comm") = nullptr;
    check_range("nranks", size, 1, kMostRanks);
    check_range("rank", rank, 0, size - 1);
    check_range("the number of ids", id_count, 1, size);
    // All ranks have the same list, and one id is enough.
    const auto id = std::bit_cast<rf_unique_id>(require(ids, "the list of ids"));
    const std::string interface = choose_interface();
    Communicator& child = Communicator::make(read_config(config), driver::current_device());
    return submit_step(creation(child, id, rank, size, interface), out);
  });
}

void init_all(ncclComm_t* out, int size, const int* devices) {
  require(out, "comms");
  check_range("nranks", size, 1, kMostRanks);
  std::fill_n(out, size, nullptr);
  for (int rank = 0; rank < size && devices != nullptr; ++rank) {
    check_range("a device", devices[rank], 0, INT_MAX);
  }
  const Config config = read_config(nullptr);
  const rf_unique_id id = make_id("");
  std::vector<Step> steps;
  steps.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    Communicator& child = Communicator::make(config, devices != nullptr ? devices[rank] : rank);
    steps.push_back(creation(child, id, rank, size, ""));
  }
  try {
    run_steps(steps, true);
  } catch (const std::exception&) {
    for (const Step& step : steps) step.child->destroy();
    throw;
  }
  for (int rank = 0; rank < size; ++rank) out[rank] = steps[rank].child->handle();
}

Communicator& make_child(const Communicator& parent, const ncclConfig_t* config) {
  return Communicator::make(config == nullptr ? parent.config() : read_config(config),
                            parent.device());
}

ncclResult_t split_comm(Communicator& parent, int color, int key, ncclComm_t* out,
                        const ncclConfig_t* config) {
  Communicator* child = nullptr;
  try {
    require(out, "newcomm");
    check_range("color", color, NCCL_SPLIT_NOCOLOR, INT_MAX);
    if (color != NCCL_SPLIT_NOCOLOR) child = &make_child(parent, config);
  } catch (const std::exception&) {
    parent.refuse_collective();
    throw;
  }
  const auto run = [=](rf_comm* subject) {
    rf_comm* made = nullptr;
    check(rf_comm_split(subject, color, key, nullptr, &made));
    return made;
  };
  return submit_step({&parent, child, true, run}, out);
}

ncclResult_t shrink_comm(Communicator& parent, const int* list, int count, ncclComm_t* out,
                         const ncclConfig_t* config, int flags) {
  require(out, "newcomm");
  check_range("flags", flags, NCCL_SHRINK_DEFAULT, NCCL_SHRINK_ABORT);
  const int size = parent.query(rf_comm_size);
  const int own_rank = parent.query(rf_comm_rank);
  check_range("the number of ranks to exclude", count, 0, size - 1);
  if (count != 0) require(list, "the list of ranks to exclude");
  std::vector<int32_t> exclude(list, list + count);
  std::ranges::sort(exclude);
  for (const int rank : exclude) {
    check_range("a rank to exclude", rank, 0, size - 1);
    if (rank == own_rank) throw_invalid("a rank that is excluded must not make this call");
  }
  if (const auto twice = std::ranges::adjacent_find(exclude); twice != exclude.end()) {
    throw_invalid("rank " + std::to_string(*twice) + " is excluded twice");
  }
  Communicator& child = make_child(parent, config);
  const bool ends_parent = flags == NCCL_SHRINK_ABORT;
  if (ends_parent) parent.interrupt();
  const auto run = [=](rf_comm* subject) { return shrink(subject, exclude, ends_parent); };
  return submit_step({&parent, &child, false, run}, out);
}

ncclResult_t get_state(const char* function, ncclComm_t comm) {
  const Communicator::State state = Communicator::from_handle(comm).poll();
  if (!state.failure) return state.is_in_progress ? ncclInProgress : ncclSuccess;
  try {
    throw Failure(*state.failure);
  } catch (const Failure&) {
    return report_current(function, comm, state.is_news ? LogLevel::kWarn : LogLevel::kNone);
  }
}

}  // namespace
}  // namespace rf::nccl

using rf::nccl::Communicator;
using rf::nccl::guard;
using rf::nccl::guard_member;
using rf::nccl::require;

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return guard(__func__, nullptr, [&] {
    ncclUniqueId& out = require(id, "id");
    const std::string interface = rf::nccl::choose_interface();
    out = std::bit_cast<ncclUniqueId>(
        rf::nccl::make_id(interface.empty() ? nullptr : interface.c_str()));
  });
}
RF_NCCL_PROFILING_NAME(ncclGetUniqueId);

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId id, int rank) {
  return rf::nccl::init_rank(__func__, comm, nranks, rank, 1, &id, nullptr);
}
RF_NCCL_PROFILING_NAME(ncclCommInitRank);

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  return rf::nccl::init_rank(__func__, comm, nranks, rank, 1, &id, config);
}
RF_NCCL_PROFILING_NAME(ncclCommInitRankConfig);

ncclResult_t ncclCommInitRankScalable(ncclComm_t* comm, int nranks, int rank, int id_count,
                                      ncclUniqueId* ids, ncclConfig_t* config) {
  return rf::nccl::init_rank(__func__, comm, nranks, rank, id_count, ids, config);
}
RF_NCCL_PROFILING_NAME(ncclCommInitRankScalable);

ncclResult_t ncclCommInitAll(ncclComm_t* comms, int nranks, const int* devices) {
  return guard(__func__, nullptr, [&] { rf::nccl::init_all(comms, nranks, devices); });
}
RF_NCCL_PROFILING_NAME(ncclCommInitAll);

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* newcomm,
                           ncclConfig_t* config) {
  if (newcomm != nullptr) *newcomm = nullptr;
  return guard_member(__func__, comm, [&] {
    return rf::nccl::split_comm(Communicator::from_handle(comm), color, key, newcomm, config);
  });
}
RF_NCCL_PROFILING_NAME(ncclCommSplit);

ncclResult_t ncclCommShrink(ncclComm_t comm, int* exclude, int exclude_count, ncclComm_t* newcomm,
                            ncclConfig_t* config, int flags) {
  if (newcomm != nullptr) *newcomm = nullptr;
  return guard_member(__func__, comm, [&] {
    return rf::nccl::shrink_comm(Communicator::from_handle(comm), exclude, exclude_count, newcomm,
                                 config, flags);
  });
}
RF_NCCL_PROFILING_NAME(ncclCommShrink);

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return guard_member(__func__, comm, [&] {
    Communicator& self = Communicator::from_handle(comm);
    const auto run = [](rf_comm* subject) -> rf_comm* {
      rf::nccl::check(rf_comm_finalize(subject));
      return nullptr;
    };
    return rf::nccl::submit_step({&self, nullptr, false, run}, nullptr);
  });
}
RF_NCCL_PROFILING_NAME(ncclCommFinalize);

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return guard_member(__func__, comm, [&] {
    Communicator& self = Communicator::from_handle(comm);
    rf::nccl::Group* const group = rf::nccl::Group::open();
    group != nullptr ? group->add_destroy(self) : self.destroy();
  });
}
RF_NCCL_PROFILING_NAME(ncclCommDestroy);

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return guard(__func__, comm, [&] { Communicator::from_handle(comm).abort(); });
}
RF_NCCL_PROFILING_NAME(ncclCommAbort);

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  return guard(__func__, comm, [&, function = __func__] {
    ncclResult_t& out = require(state, "state");
    out = rf::nccl::get_state(function, comm);
  });
}
RF_NCCL_PROFILING_NAME(ncclCommGetAsyncError);

ncclResult_t ncclCommCount(ncclComm_t comm, int* count) {
  return guard(__func__, comm, [&] {
    require(count, "count") = Communicator::from_handle(comm).query(rf_comm_size);
  });
}
RF_NCCL_PROFILING_NAME(ncclCommCount);

ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) {
  return guard(__func__, comm, [&] {
    require(rank, "rank") = Communicator::from_handle(comm).query(rf_comm_rank);
  });
}
RF_NCCL_PROFILING_NAME(ncclCommUserRank);

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) {
  return guard(__func__, comm,
               [&] { require(device, "device") = Communicator::from_handle(comm).device(); });
}
RF_NCCL_PROFILING_NAME(ncclCommCuDevice);
