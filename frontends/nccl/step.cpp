#include "step.hpp"

#include <algorithm>
#include <csignal>

#include "work.hpp"

namespace rf::nccl {
namespace {

thread_local const Watch* innermost_watch = nullptr;

// The steps of one subject.
struct Chain {
  void run(const std::atomic<bool>& called_off);

  std::vector<Step> steps;
  std::optional<Communicator::Use> use;
  std::optional<Failure> failure;
};

void Chain::run(const std::atomic<bool>& called_off) {
  const Watch watch([&] {
    return called_off || std::ranges::any_of(steps, [](const Step& step) {
             return (step.subject != nullptr && step.subject->is_aborted()) ||
                    (step.child != nullptr && step.child->is_aborted());
           });
  });
  for (const Step& step : steps) {
    try {
      if (failure) throw Failure(*failure);
      rf_comm* const made = step.run(use ? use->comm() : nullptr);
      if (step.child != nullptr) step.child->adopt(made);
    } catch (const std::exception&) {
      failure = Failure::current();
      if (step.child != nullptr) step.child->fail_creation(*failure);
    }
  }
  use.reset();
}

// Shared with the threads.
struct Chains {
  explicit Chains(const std::vector<Step>& steps);

  std::vector<Chain> all;
  std::atomic<bool> called_off = false;
};

Chains::Chains(const std::vector<Step>& steps) {
  all.reserve(steps.size());
  for (const Step& step : steps) {
    const auto found = std::ranges::find_if(all, [&](const Chain& chain) {
      return step.subject != nullptr && chain.steps.front().subject == step.subject;
    });
    Chain& chain = found != all.end() ? *found : all.emplace_back();
    chain.steps.push_back(step);
    if (step.subject != nullptr && !chain.use) chain.use.emplace(step.subject->enter());
  }
}

// The program's signals are not for this thread.
std::shared_ptr<Work> start_thread(const std::shared_ptr<Chains>& chains, Chain& chain) {
  struct BlockedSignals {
    BlockedSignals() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  return std::make_shared<Work>(
      std::async(std::launch::async, [chains, &chain] { chain.run(chains->called_off); }));
}

void mark_in_progress(const Chain& chain, const std::shared_ptr<Work>& work) {
  for (const Step& step : chain.steps) {
    if (step.subject != nullptr) step.subject->set_work(work);
    if (step.child != nullptr) step.child->set_work(work);
  }
}

}  // namespace

void Step::cancel(const Failure& failure) const {
  if (child != nullptr) child->fail_creation(failure);
  if (is_collective) subject->refuse_collective();
}

ncclResult_t run_steps(const std::vector<Step>& steps, bool waits) {
  if (steps.empty()) return ncclSuccess;
  std::shared_ptr<Chains> chains;
  try {
    chains = std::make_shared<Chains>(steps);
  } catch (const std::exception&) {
    for (const Step& step : steps) step.cancel(Failure::current());
    throw;
  }
  std::vector<std::shared_ptr<Work>> threads(chains->all.size());
  std::optional<Failure> no_thread;
  for (size_t index = waits ? 1 : 0; index < threads.size() && !no_thread; ++index) {
    try {
      threads[index] = start_thread(chains, chains->all[index]);
    } catch (const std::exception&) {
      no_thread = Failure::current();
      chains->called_off = true;
    }
  }
  if (!waits && !no_thread) {
    for (size_t index = 0; index < threads.size(); ++index) {
      mark_in_progress(chains->all[index], threads[index]);
    }
    return ncclInProgress;
  }
  for (size_t index = 0; index < threads.size(); ++index) {
    Chain& chain = chains->all[index];
    if (threads[index]) {
      threads[index]->wait();
    } else {
      chain.failure = no_thread;
      chain.run(chains->called_off);
    }
  }
  if (no_thread) throw Failure(*no_thread);
  for (const Chain& chain : chains->all) {
    if (chain.failure) throw Failure(*chain.failure);
  }
  return ncclSuccess;
}

Watch::Watch(std::function<bool()> condition)
    : condition_(std::move(condition)), outer_(std::exchange(innermost_watch, this)) {}

Watch::~Watch() { innermost_watch = outer_; }

int Watch::on_wait(void* /*context*/) {
  for (const Watch* watch = innermost_watch; watch != nullptr; watch = watch->outer_) {
    if (watch->condition_()) return 1;
  }
  return 0;
}

rf_comm* join(const rf_unique_id& id, int rank, int size, const std::string& interface) {
  rf_comm_options options{};
  options.struct_size = sizeof options;
  options.on_wait = Watch::on_wait;
  options.network_interface = interface.empty() ? nullptr : interface.c_str();
  rf_comm* comm = nullptr;
  check(rf_comm_create(&id, rank, size, &options, &comm));
  return comm;
}

rf_unique_id make_id(const char* interface) {
  const rf_unique_id_options options{sizeof options, interface};
  rf_unique_id id;
  check(rf_get_unique_id(&options, &id));
  return id;
}

}  // namespace rf::nccl
