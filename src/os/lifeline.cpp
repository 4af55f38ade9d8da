#include "os/lifeline.hpp"

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "os/thread.hpp"

namespace rf::os {

// The thread that locks and unlocks lifelines on request. Callers take turns.
class LifelineKeeper {
 public:
  LifelineKeeper() : thread_(start_thread("rankfold", [this] { serve(); })) {}
  LifelineKeeper(const LifelineKeeper&) = delete;
  LifelineKeeper& operator=(const LifelineKeeper&) = delete;
  ~LifelineKeeper() {
    ask(Request::kStop, nullptr);
    thread_.join();
  }

  void take(pthread_mutex_t* lifeline) {
    ask(Request::kTake, lifeline);
    ++held_;
  }
  void drop(pthread_mutex_t* lifeline) {
    ask(Request::kDrop, lifeline);
    --held_;
  }

  [[nodiscard]] bool is_idle() const { return held_ == 0; }
  [[nodiscard]] bool has_room() const { return held_ < kCapacity; }

 private:
  enum class Request : uint8_t { kNone, kTake, kDrop, kStop };

  // The kernel marks at most 2,048 mutexes of a dying thread; ThreadSanitizer tracks 64.
#ifdef __SANITIZE_THREAD__
  static constexpr int kCapacity = 48;
#else
  static constexpr int kCapacity = 2000;
#endif

  void ask(Request request, pthread_mutex_t* lifeline) {
    std::unique_lock lock(mutex_);
    request_ = request;
    lifeline_ = lifeline;
    changed_.notify_one();
    changed_.wait(lock, [&] { return request_ == Request::kNone; });
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (bool stop = false; !stop;) {
      changed_.wait(lock, [&] { return request_ != Request::kNone; });
      // Nobody else knows of a lifeline before it is taken, so trying cannot fail.
      // NOLINTNEXTLINE(bugprone-unused-return-value)
      if (request_ == Request::kTake) pthread_mutex_trylock(lifeline_);
      if (request_ == Request::kDrop) pthread_mutex_unlock(lifeline_);
      stop = request_ == Request::kStop;
      request_ = Request::kNone;
      changed_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Request request_ = Request::kNone;
  pthread_mutex_t* lifeline_ = nullptr;
  int held_ = 0;
  std::thread thread_;
};

namespace {

struct Keepers {
  std::mutex mutex;
  std::list<LifelineKeeper> running;
};

}  // namespace

bool Lifeline::is_held() {
  const int result = pthread_mutex_trylock(&mutex_);
  if (result == EBUSY) return true;
  if (result == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
  if (result == EOWNERDEAD || result == 0) pthread_mutex_unlock(&mutex_);
  return false;
}

LifelineHold::LifelineHold(Lifeline& lifeline) : mutex_(&lifeline.mutex_) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  const int error = pthread_mutex_init(mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);
  if (error != 0) throw_system("create a robust mutex", error);

  auto& keepers = process_local<Keepers>();
  const std::scoped_lock lock(keepers.mutex);
  const auto found = std::ranges::find_if(keepers.running, &LifelineKeeper::has_room);
  keeper_ = found == keepers.running.end() ? &keepers.running.emplace_back() : &*found;
  keeper_->take(mutex_);
}

LifelineHold::~LifelineHold() {
  if (!home_.is_current()) return;
  auto& keepers = process_local<Keepers>();
  const std::scoped_lock lock(keepers.mutex);
  keeper_->drop(mutex_);
  keepers.running.remove_if([](const LifelineKeeper& keeper) { return keeper.is_idle(); });
}

}  // namespace rf::os
