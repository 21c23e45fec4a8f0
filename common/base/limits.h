// The limits that docs/limits.md states. Input past one is refused.
#pragma once

#include <cstddef>

namespace snodo::limits {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

inline constexpr size_t kYamlBytes = kMiB;
inline constexpr size_t kYamlNodes = 200'000;
inline constexpr size_t kYamlExpandedBytes = 4 * kMiB;
inline constexpr size_t kNesting = 100;

inline constexpr size_t kSpecBytes = 256 * kKiB;
inline constexpr size_t kPlanTasks = 2000;
inline constexpr size_t kAuditLineBytes = 16 * kMiB;
inline constexpr size_t kMessageBytes = 64 * kMiB;
inline constexpr size_t kModelReplyBytes = 16 * kMiB;

inline constexpr size_t kChangedFiles = 20'000;
inline constexpr size_t kChangedFileBytes = 50 * kMiB;
inline constexpr size_t kChangeBytes = 500 * kMiB;
inline constexpr size_t kPackBytes = 4096 * kMiB;
inline constexpr size_t kPackChunkBytes = kMiB;
// Commits that travel with a tip.
inline constexpr size_t kHistoryDepth = 20;

// What is kept of a command's output.
inline constexpr size_t kOutputHeadBytes = 4 * kKiB;
inline constexpr size_t kOutputTailBytes = 12 * kKiB;
inline constexpr size_t kJustificationBytes = 8 * kKiB;

}  // namespace snodo::limits
