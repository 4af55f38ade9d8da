// How the program steers the shim.
#pragma once

extern "C" {

// From now on the process has a device, whose memory is at that address.
[[gnu::visibility("default")]] void fake_device(const void* memory);
// While it is on, an hour passes for this thread in every 100 ms.
[[gnu::visibility("default")]] void hurry_clock(bool is_on);
}
