#include "runtime/cpu_limits.hpp"

#include <gtest/gtest.h>

#include <map>
#include <string>

namespace Mln {
namespace {

using Files = std::map<std::string, std::string>;

const std::string mounts = "proc/self/mountinfo", groups = "proc/self/cgroup";
const std::string version_two = "31 22 0:27 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";

std::optional<double> quota_with(const Files& files) {
    const TemporaryFolder root;
    for (const auto& [name, text] : files) {
        std::filesystem::create_directories((root.path() / name).parent_path());
        write_file(root.path() / name, text);
    }
    return cpu_limits(root.path()).quota;
}

TEST(CpuLimits, TakeTheTightestQuotaOfTheGroupsAbove) {
    Files files{{mounts, "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + version_two},
                {groups, "0::/pod/job\n"},
                {"sys/fs/cgroup/pod/job/cpu.max", "max 100000\n"},
                {"sys/fs/cgroup/other/cpu.max", "1000 100000\n"}};
    EXPECT_EQ(quota_with(files), std::nullopt);
    files["sys/fs/cgroup/pod/cpu.max"] = "250000 100000\n";
    EXPECT_EQ(quota_with(files), 2.5);
    files["sys/fs/cgroup/pod/job/cpu.max"] = "200000 50000\n";
    EXPECT_EQ(quota_with(files), 2.5);
    files["sys/fs/cgroup/pod/job/cpu.max"] = "25000 50000\n";
    EXPECT_EQ(quota_with(files), 0.5);
}

TEST(CpuLimits, ReadVersionOneWhereAContainerMountsItsOwnGroup) {
    Files files{{mounts,
                 "40 31 0:35 /docker/abc /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                 "41 31 0:36 /docker/abc /cg/cpu,cpuacct rw master:7 - cgroup cgroup rw,cpu,cpuacct\n" +
                     version_two},
                {groups, "5:cpuset:/docker/abc/set\n4:cpu,cpuacct:/docker/abc/job\n0::/\n"},
                {"cg/cpuset/cpu.cfs_quota_us", "1000\n"},
                {"cg/cpuset/cpu.cfs_period_us", "100000\n"},
                {"cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                {"cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}};
    EXPECT_EQ(quota_with(files), std::nullopt);
    files["cg/cpu,cpuacct/cpu.cfs_quota_us"] = "300000\n";
    EXPECT_EQ(quota_with(files), 3);
    files["cg/cpu,cpuacct/job/cpu.cfs_quota_us"] = "15000\n";
    files["cg/cpu,cpuacct/job/cpu.cfs_period_us"] = "10000\n";
    EXPECT_EQ(quota_with(files), 1.5);
}

TEST(CpuLimits, ReadNothingOutsideTheMount) {
    EXPECT_EQ(quota_with({{mounts, version_two},
                          {groups, "0::/../other\n"},
                          {"sys/fs/cgroup/cpu.max", "400000 100000\n"},
                          {"sys/fs/other/cpu.max", "100000 100000\n"}}),
              4);
}

TEST(CpuLimits, HaveNoQuotaWhereFilesAreMissingOrMakeNoSense) {
    EXPECT_EQ(quota_with({}), std::nullopt);
    EXPECT_EQ(quota_with({{mounts, "\n-\n - cgroup2\n1 2"}, {groups, ":\n"}}), std::nullopt);
    for (const char* text : {"", "5000", "5000 0", "-5 100", "many 100"})
        EXPECT_EQ(quota_with({{mounts, version_two}, {"sys/fs/cgroup/cpu.max", text}}), std::nullopt) << text;
}

TEST(CpuLimits, KeepBusyOnlyTheThreadsThatTheQuotaPaysFor) {
    EXPECT_EQ((CpuLimits{8, std::nullopt}).available(), 8);
    EXPECT_EQ((CpuLimits{8, 2.9}).available(), 2);
    EXPECT_EQ((CpuLimits{8, 0.1}).available(), 1);
    EXPECT_EQ((CpuLimits{2, 1e30}).available(), 2);
}

}  // namespace
}  // namespace Mln
