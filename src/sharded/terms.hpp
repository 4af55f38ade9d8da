// What all ranks must agree on in a call on a table.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstdint>
#include <string>

namespace rf::sharded {

enum class Action : uint8_t { kCreate, kGather, kScatter };

// Fields that an action lacks are 0. They travel, so there is no padding.
struct Terms {
  uint64_t table = 0;  // The number of the communicator's call that made it.
  std::array<int64_t, RF_MAX_DIMS - 1> row_shape{};
  Action action = Action::kCreate;
  uint8_t sharding = 0;
  uint8_t dtype = 0;
  uint8_t row_dims = 0;
  uint8_t reduction = 0;
  uint8_t relaxed = 0;  // Only where that changes the result.
  uint16_t unused = 0;

  bool operator==(const Terms&) const = default;
};

// Such as "sharded_gather(table of call 1, rows of [64] f32)". Safe for any bits, since they may
// come from a peer.
[[nodiscard]] std::string describe(const Terms& terms);

}  // namespace rf::sharded
