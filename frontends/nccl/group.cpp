#include "group.hpp"

#include <algorithm>

#include "work.hpp"

namespace rf::nccl {
namespace {

thread_local Group* open_group = nullptr;

template <typename Uses>
auto find_use(Uses& uses, const Communicator* comm) {
  return std::ranges::find(uses, comm, [](const Communicator::Use& use) { return &use.owner(); });
}

}  // namespace

Group* Group::open() { return open_group; }

void Group::start() {
  if (open_group != nullptr) {
    ++open_group->depth_;
  } else {
    open_group = new Group;
  }
}

std::unique_ptr<Group> Group::end() {
  if (open_group == nullptr) throw Failure(ncclInvalidUsage, "this thread has no open group");
  if (--open_group->depth_ != 0) return nullptr;
  return std::unique_ptr<Group>(std::exchange(open_group, nullptr));
}

void Group::spoil(const char* function, const Failure& failure) {
  if (failure_) return;
  failure_.emplace(failure.result(), std::string("the group was dropped, because ") + function +
                                         " failed in it: " + failure.what());
}

ncclResult_t Group::run() {
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const std::exception&) {
      if (!failure_) failure_ = Failure::current();
    }
  };
  ncclResult_t result = ncclSuccess;
  attempt([&] { result = run_calls(); });
  if (failure_) {
    for (const Step& step : steps_) step.cancel(*failure_);
  } else if (!steps_.empty()) {
    const bool waits = !destroys_.empty() || std::ranges::any_of(steps_, &Step::is_blocking);
    attempt([&] { result = run_steps(steps_, waits); });
  }
  for (Communicator* comm : destroys_) attempt([&] { comm->destroy(); });
  if (failure_) throw Failure(*failure_);
  return result;
}

std::vector<Communicator::Use> Group::prepare_calls() {
  std::vector<Communicator::Use> uses;
  try {
    if (failure_) throw Failure(*failure_);
    for (const Member& member : calls_) {
      if (find_use(uses, member.comm) == uses.end()) uses.push_back(member.comm->enter());
    }
    for (Member& member : calls_) member.call.read_scalar();
  } catch (const std::exception&) {
    for (const Member& member : calls_) {
      if (member.call.is_collective()) member.comm->refuse_collective();
    }
    throw;
  }
  return uses;
}

ncclResult_t Group::run_calls() {
  if (calls_.empty()) return ncclSuccess;
  const std::vector<Communicator::Use> uses = prepare_calls();
  const bool waits = !steps_.empty() || !destroys_.empty() ||
                     std::ranges::any_of(uses, [](const Communicator::Use& use) {
                       return use.owner().config().blocking;
                     });
  std::optional<Failure> failure;
  const auto note = [&](rf_status status) {
    if (status != RF_OK && !failure) failure.emplace(status, rf_last_error());
  };
  // Starts the calls of one communicator as a request, or else runs those of all.
  const auto start = [&](const Communicator* only, rf_request** out_request) {
    rf_group_options options{};
    options.struct_size = sizeof options;
    options.out_request = out_request;
    check(rf_group_start());
    for (const Member& member : calls_) {
      if (only != nullptr && member.comm != only) continue;
      note(member.call.start(find_use(uses, member.comm)->comm()));
    }
    note(rf_group_end(&options));
  };

  ncclResult_t result = ncclSuccess;
  if (waits) {
    start(nullptr, nullptr);
  } else {
    // Each has its own request, so that aborting one does not wait for the calls of another.
    for (const Communicator::Use& use : uses) {
      rf_request* request = nullptr;
      start(&use.owner(), &request);
      if (request == nullptr) continue;
      const auto work = std::make_shared<Work>(request);
      int done = 1;
      note(rf_request_test(request, &done));
      if (done != 0) continue;
      use.owner().set_work(work);
      result = ncclInProgress;
    }
  }
  if (failure) throw Failure(*failure);
  return result;
}

}  // namespace rf::nccl

ncclResult_t ncclGroupStart() { return rf::nccl::guard(__func__, nullptr, rf::nccl::Group::start); }
RF_NCCL_PROFILING_NAME(ncclGroupStart);

ncclResult_t ncclGroupEnd() {
  return rf::nccl::guard(__func__, nullptr, [] {
    const auto group = rf::nccl::Group::end();
    return group ? group->run() : ncclSuccess;
  });
}
RF_NCCL_PROFILING_NAME(ncclGroupEnd);

ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t* info) {
  return rf::nccl::guard(__func__, nullptr, [&] {
    const auto group = rf::nccl::Group::end();
    if (!group) return ncclSuccess;
    group->drop_calls();
    const ncclResult_t result = group->run();
    const ncclSimInfo_t fresh = NCCL_SIM_INFO_INITIALIZER;
    if (rf::nccl::require(info, "info").size < sizeof fresh || info->magic != fresh.magic) {
      rf::nccl::throw_invalid("info did not start as NCCL_SIM_INFO_INITIALIZER");
    }
    info->estimatedTime = NCCL_UNDEF_FLOAT;
    return result;
  });
}
RF_NCCL_PROFILING_NAME(ncclGroupSimulateEnd);
