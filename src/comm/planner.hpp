// Turns a call into work for the engine. It keeps what it worked out for each kind of call, so that
// a repeated one allocates nothing.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "algorithms/choice.hpp"
#include "comm/blocks.hpp"
#include "engine/task.hpp"

namespace rf::comm {

class Planner {
 public:
  // machine_ranks share this rank's caches.
  Planner(int rank, const algorithms::Topology& topology, int machine_ranks,
          const Settings& settings);

  // The engine's own barrier, which no setting can exclude.
  [[nodiscard]] std::shared_ptr<const engine::Plan> plan_fence() const;

  // Each throws if an argument is invalid. The task's plan lasts until the next call; or, if there
  // is a keeper, for as long as that holds it.
  void prepare(const CollectiveCall& call, const rf_call_options& options, engine::Task& task,
               std::shared_ptr<const engine::Plan>* keeper = nullptr);
  [[nodiscard]] std::span<engine::Transfer> prepare(const TransferCall& call,
                                                    const rf_call_options& options,
                                                    Transfers& room) const;

  // The parts of those, for the steps of a call that has been checked. The plan lasts as above.
  [[nodiscard]] const engine::Plan& plan_even(const CollectiveCall& call,
                                              size_t user_element_size) {
    return *find_or_make(key_of(call, user_element_size), call).second;
  }
  void choose_chunks(engine::Transfer& transfer) const;

 private:
  // Unchecked, so unlike a Signature it must keep all bits.
  struct Key {
    size_t count;
    size_t user_element_size;
    Collective collective;
    rf_dtype dtype;
    rf_op op;
    int root;

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    size_t operator()(const Key& key) const noexcept {
      return Signature::make(key.collective, key.count, key.dtype, key.op, key.root)
          .chain(key.user_element_size);
    }
  };
  using Plans = std::unordered_map<Key, std::shared_ptr<const engine::Plan>, Hash>;

  // Calls with arrays come in too many shapes to keep, but programs often repeat the last.
  struct LatestWithArrays {
    std::optional<Key> key;
    KeptShape shape;
    std::shared_ptr<engine::Plan> plan;
    bool has_keepers = false;  // Then the plan cannot be written over.
  };

  [[nodiscard]] static Key key_of(const CollectiveCall& call, size_t user_element_size) {
    return {call.count, user_element_size, call.collective, call.dtype, call.op, call.root};
  }
  LatestWithArrays& repeat_or_make(const Key& key, const CollectiveCall& call, size_t element_bytes,
                                   const Shape& shape);
  const Plans::value_type& find_or_make(const Key& key, const CollectiveCall& call);
  void make_plan(const CollectiveCall& call, size_t element_bytes, const Shape& shape,
                 engine::Plan& plan) const;
  [[nodiscard]] bool should_stream(size_t bytes) const { return bytes > cache_share_bytes_; }

  int rank_;
  algorithms::Topology topology_;
  algorithms::Policy policy_;
  size_t cache_share_bytes_;
  Plans plans_;
  const Plans::value_type* latest_ = nullptr;
  BlockReader blocks_;
  std::unordered_map<size_t, LatestWithArrays> with_arrays_;  // By collective and root.
};

}  // namespace rf::comm
