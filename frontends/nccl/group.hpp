// The calls of one thread between ncclGroupStart and ncclGroupEnd. They are kept here, because a
// group of rankfold can neither be dropped nor mix calls with creations, finalizes and destroys.
#pragma once

#include "call.hpp"
#include "step.hpp"

namespace rf::nccl {

class Group {
 public:
  // This thread's group, or null.
  [[nodiscard]] static Group* open();
  static void start();
  // Null unless this ends the outermost level.
  [[nodiscard]] static std::unique_ptr<Group> end();

  void add(Communicator& comm, const Call& call) { calls_.push_back({&comm, call}); }
  void add(Step step) { steps_.push_back(std::move(step)); }
  void add_destroy(Communicator& comm) { destroys_.push_back(&comm); }
  void drop_calls() { calls_.clear(); }
  // After this, nothing in the group runs but its destroys.
  void spoil(const char* function, const Failure& failure);

  // First the calls that move data, then the steps, then the destroys.
  ncclResult_t run();

 private:
  struct Member {
    Communicator* comm;
    Call call;
  };

  ncclResult_t run_calls();
  // All that can fail before the first call is committed.
  [[nodiscard]] std::vector<Communicator::Use> prepare_calls();

  int depth_ = 1;
  std::vector<Member> calls_;
  std::vector<Step> steps_;
  std::vector<Communicator*> destroys_;
  std::optional<Failure> failure_;
};

// guard, for a function that can be part of a group.
template <typename Body>
ncclResult_t guard_member(const char* function, ncclComm_t comm, const Body& body) {
  return guard(function, comm, [&] {
    try {
      return body();
    } catch (const std::exception&) {
      if (Group* group = Group::open()) group->spoil(function, Failure::current());
      throw;
    }
  });
}

}  // namespace rf::nccl
