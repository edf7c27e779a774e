// The cores and memory that this process may use.
//
// Containers, Slurm and systemd set their limits through cgroups of version 1 or 2, on the
// process's own group or on any above it. The tightest one counts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hive {

// `root` is put before /proc and /sys; it is empty except in tests. Nothing means no limit.
std::optional<uint64_t> cgroup_cores(const std::string& root = "");  // rounded up
std::optional<uint64_t> cgroup_bytes(const std::string& root = "");

// Cores in the affinity mask, within the cgroups' quota. At least 1.
int available_cores(const std::string& root = "");

// The default bound on alignment matrices: half of the machine's memory, or of the cgroups'.
uint64_t default_matrix_bytes(const std::string& root = "");

}  // namespace hive
