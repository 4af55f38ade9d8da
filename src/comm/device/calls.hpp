// Turns checked calls whose buffers are in device memory into scripts.
#pragma once

#include "async/operation.hpp"
#include "comm/device/links.hpp"

namespace rf::comm::on_device {

// The operation's task is as the planner made it for host memory.
void script_collective(const std::shared_ptr<Links>& links, const CollectiveCall& call,
                       device::Stream stream, async::Operation& operation);

// may_wait_for_self says that a receive of this rank's can be under way beside a send to it.
void script_transfer(const std::shared_ptr<Links>& links, device::Stream stream,
                     bool may_wait_for_self, async::Operation& operation);

}  // namespace rf::comm::on_device
