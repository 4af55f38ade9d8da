#include "engine/store_chooser.hpp"

#include <gtest/gtest.h>

namespace rf::engine {
namespace {

// Plays 640 copies that take the given, invented times, and counts those that were streamed.
int count_streamed(StoreChooser& chooser, int ordinary_time, int streaming_time) {
  int streamed = 0;
  for (int copy = 0; copy < 640; ++copy) {
    const bool stream = chooser.should_stream();
    chooser.record(stream, 1000, Duration(stream ? streaming_time : ordinary_time));
    streamed += stream ? 1 : 0;
  }
  return streamed;
}

TEST(StoreChooser, FollowsTheFasterWayAsItChanges) {
  StoreChooser chooser;
  EXPECT_LT(count_streamed(chooser, 60, 60), 20);
  EXPECT_GT(count_streamed(chooser, 300, 60), 600);
  EXPECT_LT(count_streamed(chooser, 60, 60), 80);
}

TEST(StoreChooser, IsNotSwayedByOneInterruptedCopy) {
  StoreChooser chooser;
  count_streamed(chooser, 60, 60);
  chooser.record(false, 1000, std::chrono::milliseconds(4));
  EXPECT_LT(count_streamed(chooser, 60, 60), 20);
}

}  // namespace
}  // namespace rf::engine
