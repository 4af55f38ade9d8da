// All that surrounds the kernels of one run on a device: its workspace, and the check of its
// indices.
#pragma once

#include <optional>

#include "device/resources.hpp"
#include "ops/variant.hpp"

namespace rf::ops::on_device {

// Adds what the check needs to what the variant does.
[[nodiscard]] Needs with_check(Needs needs, const Call& call);

class DeviceRun {
 public:
  // Checks the buffers, and enters their device.
  DeviceRun(const Call& call, const Needs& needs, const Buffers& buffers);
  DeviceRun(const DeviceRun&) = delete;
  DeviceRun& operator=(const DeviceRun&) = delete;
  ~DeviceRun();

  // With a workspace.
  [[nodiscard]] const Buffers& buffers() const { return buffers_; }

  // One comes before the variant's kernels and one after, so that the device never waits for this.
  void begin_check(const kernels::IndexRule& rule);
  void end_check(const kernels::IndexRule& rule);

 private:
  const Call& call_;
  Buffers buffers_;
  int device_;
  device::Visit visit_;
  bool owns_workspace_ = false;
  // For a caller that has no rf_index_fault. The device may write it until the marker is reached.
  device::Block report_;
  std::optional<device::Marker> checked_;
};

}  // namespace rf::ops::on_device
