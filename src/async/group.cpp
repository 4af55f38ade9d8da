#include "async/group.hpp"

#include <algorithm>

#include "async/driver.hpp"
#include "base/cancellation.hpp"
#include "base/options.hpp"
#include "os/thread.hpp"

namespace rf::async {
namespace {

bool is_refusal(Operation& operation) {
  return operation.task() != nullptr && operation.task()->plan == &engine::kRefusedPlan;
}

}  // namespace

void Group::start() {
  if (Group* group = open()) {
    ++group->depth_;
  } else {
    thread_state.open_group = new Group;
  }
}

void Group::end(const rf_group_options* options) {
  Group* group = open();
  if (group == nullptr) throw_invalid("this thread has no open group");
  if (--group->depth_ == 0) {
    thread_state.open_group = nullptr;
    std::unique_ptr<Group>(group)->finish(options);
  } else if (!Completion::read(read_options(options)).blocks()) {
    throw_invalid("only the outermost rf_group_end takes options");
  }
}

void Group::add(const std::shared_ptr<Queue>& queue, Operation operation) {
  note_queue(queue);
  if (members_.empty() || members_.back().request) {
    members_.push_back({nullptr, own_->operations().size(), 0});
  }
  own_->add(queue, std::move(operation));
  ++members_.back().count;
}

void Group::add(const std::shared_ptr<Request>& request) {
  for (const auto& queue : request->queues()) note_queue(queue);
  members_.push_back({request, 0, request->operations().size()});
  request->set_deferred(true);
  request->begin_run();
}

void Group::add_creation(std::shared_ptr<Queue> parent, std::function<void()> create) {
  auto chain = parent ? std::ranges::find(chains_, parent, &Chain::parent) : chains_.end();
  if (chain == chains_.end()) chain = chains_.insert(chain, {std::move(parent), {}});
  chain->creations.push_back(std::move(create));
}

void Group::note_queue(const std::shared_ptr<Queue>& queue) {
  if (std::ranges::find(queues_, queue) == queues_.end()) queues_.push_back(queue);
}

std::span<Operation> Group::operations_of(const Member& member) const {
  return (member.request ? member.request : own_)->operations().subspan(member.first, member.count);
}

void Group::finish(const rf_group_options* options) {
  own_->check_at_home();
  Completion completion;
  try {
    completion = Completion::read(read_options(options));
    check(completion);
    create_all();
    own_->finish_setup(completion);
  } catch (const Error& error) {
    cancel(error, !completion.persistent);
    throw;
  }
  if (!completion.persistent) launch(completion);
}

void Group::check(const Completion& completion) const {
  // Either would have to wait for the other, and other ranks may expect the reverse.
  if (!chains_.empty() && !members_.empty()) {
    throw_invalid("a group cannot both create communicators and make calls");
  }
  if (!completion.persistent) return;
  if (!chains_.empty()) throw_invalid("a persistent group cannot create communicators");
  if (std::ranges::any_of(members_,
                          [](const Member& member) { return member.request != nullptr; })) {
    throw_invalid("a persistent group cannot hold calls with a request or callback of their own");
  }
  if (std::ranges::any_of(own_->operations(), is_refusal)) {
    throw_invalid("a call in this persistent group was refused");
  }
}

// As with any refused call, the other ranks must not pair their calls with this rank's next ones.
void Group::cancel(const Error& error, bool take_numbers) {
  for (const Chain& chain : chains_) {
    for (size_t left = chain.parent ? chain.creations.size() : 0; left != 0; --left) {
      submit_refusal(chain.parent, chain.parent->default_timeout());
    }
  }
  for (const Member& member : members_) {
    for (Operation& operation : operations_of(member)) {
      if (!take_numbers || operation.task() == nullptr) continue;
      const auto queue = std::ranges::find(queues_, operation.queue, &std::shared_ptr<Queue>::get);
      submit_refusal(*queue, operation.timeout);
    }
  }
  for (const Member& member : members_) {
    if (!member.request) continue;
    member.request->set_deferred(false);
    member.request->cancel(&error);
  }
}

void Group::Chain::run() {
  for (const auto& create : creations) {
    try {
      // The communicator may have been destroyed since.
      if (parent) parent->check_open();
      create();
    } catch (const std::exception&) {
      if (!error) error = std::current_exception();
    }
  }
}

void Group::create_all() {
  if (chains_.empty()) return;
  const NoCancellation no_cancellation;
  std::vector<Chain> chains = std::exchange(chains_, {});
  std::vector<std::thread> threads;
  threads.reserve(chains.size());
  for (Chain& chain : std::span(chains).subspan(1)) {
    try {
      threads.push_back(os::start_thread("rankfold-create", [&chain] { chain.run(); }));
    } catch (const std::exception&) {
      chain.error = std::current_exception();
    }
  }
  chains.front().run();
  for (std::thread& thread : threads) thread.join();
  for (const Chain& chain : chains) {
    if (chain.error) std::rethrow_exception(chain.error);
  }
}

void Group::launch(const Completion& completion) {
  Visit visit(queues_, own_.get());
  own_->begin_run();
  own_->hold_queues();
  for (const Member& member : members_) {
    if (member.request) {
      member.request->set_deferred(false);
      member.request->hold_queues();
    }
    Queue::push(operations_of(member));
  }
  for (const Member& member : members_) {
    if (member.request && member.count == 0) member.request->cancel(nullptr);
  }
  if (own_->operations().empty()) own_->cancel(nullptr);
  visit.set_going();
  if (!completion.blocks()) return;
  visit.drive_until([this] { return own_->has_ended(); });
  own_->throw_if_failed();
}

void submit(const std::shared_ptr<Queue>& queue, std::span<Operation> operations,
            const Completion& completion) {
  Group* group = Group::open();
  if (group != nullptr && completion.blocks()) {
    for (Operation& operation : operations) group->add(queue, std::move(operation));
    return;
  }
  const auto request = std::make_shared<Request>();
  for (Operation& operation : operations) request->add(queue, std::move(operation));
  request->finish_setup(completion);
  if (completion.persistent) return;
  group != nullptr ? group->add(request) : request->run();
}

void submit_refusal(const std::shared_ptr<Queue>& queue, Duration timeout) {
  Operation refusal = make_refusal(timeout);
  const Completion unheeded{.callback = [](void* /*context*/, rf_status /*status*/) {}};
  submit(queue, {&refusal, 1}, Group::open() != nullptr ? Completion() : unheeded);
}

void restart(Request& request) {
  request.check_can_restart();
  Group* group = Group::open();
  group != nullptr ? group->add(request.shared_from_this()) : request.run();
}

void submit_creation(std::shared_ptr<Queue> parent, std::function<void()> create) {
  if (Group* group = Group::open()) {
    group->add_creation(std::move(parent), std::move(create));
  } else {
    create();
  }
}

}  // namespace rf::async
