#include "capi/recent_plans.hpp"

#include <array>
#include <bit>
#include <memory>
#include <new>

namespace rf::capi {
namespace {

struct Entry {
  PlanKey key;
  ops::Plan plan;
};

// Calls may still come from destructors that run after the thread's own.
thread_local bool thread_is_ending = false;

struct Entries {
  ~Entries() { thread_is_ending = true; }

  std::array<std::unique_ptr<Entry>, 8> slots;
  size_t oldest = 0;
};

thread_local Entries entries;

}  // namespace

void PlanKey::add(const rf_pool_window& window) {
  using Words = std::array<int64_t, sizeof window / sizeof(int64_t)>;
  for (const int64_t word : std::bit_cast<Words>(window)) add(word);
}

bool PlanKey::add(const rf_tensor* tensor) {
  if (tensor == nullptr) {
    add(int64_t{-1});
    return true;
  }
  const int ndim = tensor->ndim;
  if (ndim < 0 || ndim > RF_MAX_DIMS || (ndim != 0 && tensor->shape == nullptr)) return false;
  const bool has_strides = tensor->strides != nullptr;
  add((2 * ndim) + (has_strides ? 1 : 0));
  add(tensor->dtype);
  for (int dim = 0; dim < ndim; ++dim) {
    add(tensor->shape[dim]);
    if (has_strides) add(tensor->strides[dim]);
  }
  return true;
}

const ops::Plan* find_recent_plan(const PlanKey& key) {
  if (thread_is_ending) return nullptr;
  for (const std::unique_ptr<Entry>& entry : entries.slots) {
    if (entry && entry->key == key) return &entry->plan;
  }
  return nullptr;
}

void remember_plan(const PlanKey& key, ops::Plan plan) {
  if (thread_is_ending) return;
  // The call has succeeded, so a lack of memory must not fail it.
  entries.slots[entries.oldest].reset(new (std::nothrow) Entry{key, std::move(plan)});
  entries.oldest = (entries.oldest + 1) % entries.slots.size();
}

}  // namespace rf::capi
