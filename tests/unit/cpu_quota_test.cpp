// The control-group limit, read from trees that imitate /proc and /sys.
#include "os/cpu_quota.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace rf::os {
namespace {

class CpuQuota : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  std::string root_ = testing::TempDir() + "rankfold-quota-XXXXXX";
};

TEST_F(CpuQuota, IsAbsentWithoutControlGroups) { EXPECT_EQ(read_cpu_quota(root_), std::nullopt); }

TEST_F(CpuQuota, IsTheTightestOfAGroupAndItsAncestors) {
  write("/proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  write("/proc/self/cgroup", "0::/jobs/train/step\n");
  write("/sys/fs/cgroup/jobs/train/step/cpu.max", "max 100000\n");
  EXPECT_EQ(read_cpu_quota(root_), std::nullopt);
  write("/sys/fs/cgroup/jobs/train/cpu.max", "800000 100000\n");
  write("/sys/fs/cgroup/jobs/other/cpu.max", "100000 100000\n");
  EXPECT_EQ(read_cpu_quota(root_), 8);
  write("/sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(read_cpu_quota(root_), 3);
  write("/sys/fs/cgroup/cpu.max", "20000 100000\n");
  EXPECT_EQ(read_cpu_quota(root_), 1);
}

TEST_F(CpuQuota, IsFoundInAContainerThatMountsOnlyItsOwnGroup) {
  write("/proc/self/mountinfo",
        "40 30 0:31 /box/a1 /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "41 30 0:32 /box/a1 /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n");
  write("/proc/self/cgroup", "5:cpuset:/box/a1/elsewhere\n4:cpu,cpuacct:/box/a1/inner\n");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(read_cpu_quota(root_), std::nullopt);
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(read_cpu_quota(root_), 4);
  write("/sys/fs/cgroup/cpu,cpuacct/inner/cpu.cfs_quota_us", "200000\n");
  write("/sys/fs/cgroup/cpu,cpuacct/inner/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_cpu_quota(root_), 2);
}

}  // namespace
}  // namespace rf::os
