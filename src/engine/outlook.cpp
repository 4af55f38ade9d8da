#include "engine/outlook.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace rf::engine {
namespace {

constexpr Duration kShortestInterval = std::chrono::milliseconds(20);
constexpr Duration kLongestInterval = std::chrono::milliseconds(200);

}  // namespace

Outlook::Outlook(int size, std::span<const int> neighbours)
    : slots_(size, kRemote), last_asked_(size) {
  for (int slot = 0; slot < std::ssize(neighbours); ++slot) slots_[neighbours[slot]] = slot;
  questions_.reserve(size);
  // Most of it is history, which costs nothing until it is written.
  void* const zeros = mmap(nullptr, size * sizeof(Mirror), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (zeros == MAP_FAILED) throw_system("map memory", errno);
  mirrors_ = static_cast<Mirror*>(zeros);
  for (int rank = 0; rank < size; ++rank) mirror(rank).record.presence.store(Presence::kJoined);
}

Outlook::~Outlook() { munmap(mirrors_, slots_.size() * sizeof(Mirror)); }

void Outlook::ask(int peer, Duration waited) {
  if (waited < kShortestInterval) return;
  const Duration now = coarse_now();
  if (now - last_asked_[peer] < std::clamp(waited / 4, kShortestInterval, kLongestInterval)) return;
  last_asked_[peer] = now;
  post_question(peer);
}

bool Outlook::consult(int peer) {
  const Mirror& other = mirror(peer);
  const uint32_t before = other.answers.load();
  post_question(peer);
  return changed_.await([&] { return other.answers.load() != before || other.record.is_gone(); },
                        kRollCallTime);
}

void Outlook::post_question(int peer) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(questions_, peer) == 0) questions_.push_back(peer);
  wake_.raise();
}

void Outlook::call_roll() {
  const uint64_t number = ++rolls_wanted_;
  wake_.raise();
  changed_.await([&] { return rolls_ended_.load() >= number; }, 2 * kRollCallTime);
}

std::vector<int> Outlook::take_questions() {
  const std::scoped_lock lock(mutex_);
  std::vector<int> questions = questions_;
  questions_.clear();
  return questions;
}

void Outlook::end_rolls(uint64_t count) {
  rolls_ended_.store(count);
  changed_.announce();
}

}  // namespace rf::engine
