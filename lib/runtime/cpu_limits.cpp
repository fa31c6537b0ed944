#include "runtime/cpu_limits.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

namespace Mln {
namespace {

/// Version 1 of cgroups has a hierarchy for each controller, and version 2 has one for all.
enum class Version { One, Two };

bool lists_cpu(const std::string& controllers) {
    return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// Each line of the file is NUMBER:CONTROLLERS:GROUP. That of version 2 has no controllers.
std::optional<Path> own_group(const Path& root, Version version) {
    std::ifstream groups(root / "proc/self/cgroup");
    std::string number, controllers, group;
    while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group))
        if (version == Version::Two ? controllers.empty() : lists_cpu(controllers)) return group;
    return std::nullopt;
}

/// Without a limit, the quota reads "max" or -1.
std::optional<double> quota_in(const Path& folder, Version version) {
    double quota = 0, period = 0;
    if (version == Version::Two) {
        std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

/// A hierarchy that may limit CPU time, as it is mounted.
struct Mount {
    Version version;
    Path group;  ///< The one that the folder stands for. A container often sees none above its own.
    Path folder;
};

/// Each line of the file is ID PARENT DEVICE GROUP FOLDER OPTIONS... - TYPE SOURCE CONTROLLERS.
std::vector<Mount> mounts_of(const Path& root) {
    std::vector<Mount> mounts;
    std::ifstream table(root / "proc/self/mountinfo");
    for (std::string line; std::getline(table, line);) {
        std::string ignored, group, folder, type, controllers;
        std::istringstream(line) >> ignored >> ignored >> ignored >> group >> folder;
        std::istringstream(line.substr(std::min(line.find(" - "), line.size()))) >> ignored >> type >> ignored >>
            controllers;
        if (type == "cgroup2" || (type == "cgroup" && lists_cpu(controllers)))
            mounts.push_back(
                {type == "cgroup2" ? Version::Two : Version::One, group, root / Path(folder).relative_path()});
    }
    return mounts;
}

/// Those of the process's own group and of each above it, as all of them apply.
std::vector<Path> folders_of(const Mount& mount, const Path& group) {
    std::vector<Path> folders{mount.folder};
    for (const Path& name : group.lexically_relative(mount.group)) {
        if (name == "..") break;
        folders.push_back(folders.back() / name);
    }
    return folders;
}

}  // namespace

size_t CpuLimits::available() const {
    const auto most = static_cast<double>(cpus);
    return static_cast<size_t>(std::max(std::min(quota.value_or(most), most), 1.0));
}

CpuLimits cpu_limits(const Path& root) {
    cpu_set_t allowed;
    CpuLimits limits;
    limits.cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    for (const Mount& mount : mounts_of(root))
        for (const Path& folder : folders_of(mount, own_group(root, mount.version).value_or(mount.group)))
            if (const std::optional<double> quota = quota_in(folder, mount.version))
                limits.quota = std::min(*quota, limits.quota.value_or(*quota));
    return limits;
}

}  // namespace Mln
