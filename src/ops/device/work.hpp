// What the variants for device memory share. They are planned without a device.
#pragma once

#include "device/loader.hpp"
#include "ops/variant.hpp"

namespace rf::ops::on_device {

// Every workspace starts with this many bytes for the check of the indices.
inline constexpr size_t kCheckBytes = 256;

// Its run adds kernels to the stream. Indices have been dealt with by a DeviceRun.
class DeviceWork : public Work {
 public:
  [[nodiscard]] bool run(const Buffers& buffers, const Team& /*team*/) const final {
    launch(device::runtime(), buffers);
    return true;
  }

 private:
  virtual void launch(const device::Runtime& runtime, const Buffers& buffers) const = 0;
};

template <typename Problem>
std::unique_ptr<Work> plan_nothing(const Problem& /*problem*/, Planner& /*planner*/) {
  class Nothing final : public DeviceWork {
    void launch(const device::Runtime& /*runtime*/, const Buffers& /*buffers*/) const override {}
  };
  return std::make_unique<Nothing>();
}

[[nodiscard]] device::Walk make_walk(const Loops& loops);
[[nodiscard]] device::Indices make_indices(const kernels::IndexRule& rule, const void* data);

// In the order in which data lies in memory, so that neighbouring threads touch neighbours there.
[[nodiscard]] Loops in_order_of_data(Loops loops);

// The offsets that some loops reach in one tensor.
struct Reach {
  void add(int64_t size, int64_t stride) { (stride < 0 ? lowest : highest) += (size - 1) * stride; }
  [[nodiscard]] int64_t count() const { return highest - lowest + 1; }

  int64_t lowest = 0;
  int64_t highest = 0;
};

[[nodiscard]] Reach reach_of(const Loops& loops, int64_t Loop::* stride);

}  // namespace rf::ops::on_device
