// Keeps what was worked out for each kind of call, so that a repeated one allocates nothing.
#pragma once

#include <unordered_map>

#include "algorithms/catalogue.hpp"
#include "comm/arguments.hpp"

namespace rf::comm {

struct Plan {
  Signature signature;
  BufferSizes sizes;
  schedule::Schedule schedule;
  kernels::FoldKernel kernel;
  uint32_t element_shift;
  bool stream_output;
};

class PlanCache {
 public:
  PlanCache(int rank, const algorithms::Topology& topology);

  // Throws if the call's signature is invalid. The plan lasts until the next look-up.
  [[nodiscard]] const Plan& find(const CollectiveCall& call) {
    const Key key{call.count, call.collective, call.dtype, call.op, call.root};
    if (latest_ == nullptr || latest_->first != key) latest_ = &find_or_make(key, call);
    return latest_->second;
  }

  // The plan of a send or a receive, which is one step and needs no cache.
  [[nodiscard]] const Plan& plan_transfer(const TransferCall& call);

 private:
  // Unchecked, so unlike a Signature it must keep all bits.
  struct Key {
    size_t count;
    Collective collective;
    rf_dtype dtype;
    rf_op op;
    int root;

    bool operator==(const Key&) const = default;
    [[nodiscard]] Signature signature() const {
      return Signature::make(collective, count, dtype, op, root);
    }
  };
  struct Hash {
    size_t operator()(const Key& key) const noexcept { return key.signature().chain(0); }
  };
  using Plans = std::unordered_map<Key, Plan, Hash>;

  const Plans::value_type& find_or_make(const Key& key, const CollectiveCall& call);
  [[nodiscard]] bool should_stream(BufferSizes sizes) const;

  int rank_;
  algorithms::Topology topology_;
  size_t cache_share_bytes_;
  Plans plans_;
  const Plans::value_type* latest_ = nullptr;
  Plan transfer_{};
};

}  // namespace rf::comm
