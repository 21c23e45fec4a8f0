// Matches repository-relative paths against a protocol's globs.
#pragma once

#include <string_view>

namespace snodo {

// Whole path, case-sensitive. `*` crosses `/`.
bool GlobMatches(std::string_view glob, std::string_view path);

// Whether `entry` matches as a glob, as that exact path, or as a folder above it.
bool PathEntryCovers(std::string_view entry, std::string_view path);

template <typename Entries>
bool AnyEntryCovers(const Entries& entries, std::string_view path) {
  for (const auto& entry : entries) {
    if (PathEntryCovers(entry, path)) return true;
  }
  return false;
}

// At or under a `.snodo` folder, at any depth and in any letter case. No task may change these.
bool IsGovernancePath(std::string_view path);

}  // namespace snodo
