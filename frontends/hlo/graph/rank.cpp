#include "graph/rank.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <thread>

namespace rf::hlo {
namespace {

constexpr int kMostThreads = 256;  // That rf_tensor_options allows.

int host_of(const rf_comm* world, int rank) {
  rf_rank_info place{};
  check(rf_comm_get_rank_info(world, rank, &place));
  return place.host;
}

// A collective. Ranks that are not pinned apart must not each start a thread for every processor.
int share_processors(rf_comm* world) {
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all(rf_comm_size(world));
  check(rf_all_gather(world, &own, all.data(), sizeof own, RF_BYTE, nullptr));
  const int host = host_of(world, rf_comm_rank(world));
  int rivals = 0;
  for (int rank = 0; rank < std::ssize(all); ++rank) {
    CPU_AND(&all[rank], &all[rank], &own);
    if (CPU_COUNT(&all[rank]) != 0 && host_of(world, rank) == host) ++rivals;
  }
  return std::clamp(CPU_COUNT(&own) / std::max(rivals, 1), 1, kMostThreads);
}

std::optional<int> read_thread_setting() {
  const char* const setting = std::getenv("RANKFOLD_THREADS");
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty() || text == "auto") return std::nullopt;
  int threads = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), threads).ptr;
  if (end != text.end() || threads < 1 || threads > kMostThreads) {
    refuse("RANKFOLD_THREADS is \"{}\"; it must be 1 to {}, or auto", text, kMostThreads);
  }
  return threads;
}

}  // namespace

Rank::Rank(const Lowering& lowering, rf_comm* world, Poll poll)
    : world_(world), partitions_(lowering.grid.partitions), poll_(std::move(poll)) {
  if (world == nullptr) {
    rf_unique_id id;
    const rf_unique_id_options on_this_host = {sizeof on_this_host, ""};
    check(rf_get_unique_id(&on_this_host, &id));
    check(rf_comm_create(&id, 0, 1, nullptr, &world_));
    own_world_.reset(world_);
  }
  number_ = rf_comm_rank(world_);
  threads_ = read_thread_setting().value_or(share_processors(world_));
  splits_.reserve(lowering.splits.size());
  for (const Split& split : lowering.splits) {
    rf_comm* made = nullptr;
    check(rf_comm_split(world_, split.colors[number_], split.keys[number_], nullptr, &made));
    splits_.emplace_back(made, rf_comm_destroy);
  }
}

rf_comm* Rank::channel(int index) const { return index < 0 ? world_ : splits_[index].get(); }

rf_tensor_options Rank::kernel_options(rf_out_of_range out_of_range) const {
  rf_tensor_options options{};
  options.struct_size = sizeof options;
  options.out_of_range = out_of_range;
  options.threads = threads_;
  return options;
}

void Rank::poll() const {
  if (poll_ && !is_in_user_op) poll_();
}

void Rank::abort() const {
  if (rf_comm_size(world_) == 1) return;
  (void)rf_comm_abort(world_);
  for (const OwnedComm& split : splits_) {
    if (split) (void)rf_comm_abort(split.get());
  }
}

void run_on_threads(const Lowering& lowering, const std::function<void(Rank&)>& run) {
  const int size = lowering.grid.ranks();
  rf_unique_id id;
  const rf_unique_id_options on_this_host = {sizeof on_this_host, ""};
  check(rf_get_unique_id(&on_this_host, &id));

  // A rank that fails says so before it leaves, so the first failure is the cause of the others.
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto note_failure = [&] {
    if (!has_failed.exchange(true)) failure = std::current_exception();
  };
  rf_comm_options options{};
  options.struct_size = sizeof options;
  options.on_wait_context = &has_failed;
  options.on_wait = [](void* flag) {
    return static_cast<std::atomic<bool>*>(flag)->load() ? 1 : 0;
  };
  const auto run_rank = [&](int number) {
    OwnedComm world(nullptr, rf_comm_destroy);
    std::optional<Rank> rank;
    try {
      rf_comm* made = nullptr;
      check(rf_comm_create(&id, number, size, &options, &made));
      world.reset(made);
      rank.emplace(lowering, made, [&] {
        if (has_failed) throw Failure(Status::kAborted, "another rank has failed");
      });
      run(*rank);
    } catch (const std::exception&) {
      note_failure();
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (int number = 0; number < size; ++number) threads.emplace_back(run_rank, number);
    } catch (const std::exception&) {
      note_failure();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rf::hlo
