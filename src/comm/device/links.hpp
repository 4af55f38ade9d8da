// What the calls on device memory of one rank's communicator share. Only their scripts change it,
// and so under the queue's lock.
#pragma once

#include <map>

#include "comm/device/loan.hpp"
#include "comm/planner.hpp"
#include "engine/board.hpp"

namespace rf::comm::on_device {

// Where a rank's buffers lie.
struct Site {
  uint64_t process;
  int64_t device;

  bool operator==(const Site&) const = default;
};

// Device memory of each rank that all can read.
struct Stages {
  std::vector<Site> sites;
  std::vector<std::byte*> of_rank;  // Empty if some rank cannot reach some other's.
};

struct Links {
  engine::Board board;
  bool spans_hosts;
  // For the steps of scripts.
  Planner planner;
  engine::Plan step_plan{};

  // By device.
  std::map<int, SharedStream> streams{};
  std::map<int, device::Block> own_stages{};

  // For the sites of the latest call that needed them.
  Stages stages{};
  uint32_t sends = 0;
};

}  // namespace rf::comm::on_device
