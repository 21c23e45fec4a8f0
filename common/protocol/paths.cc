#include "common/protocol/paths.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fnmatch.h>

#include <clocale>
#include <string>

#include "common/base/text.h"

namespace snodo {

bool GlobMatches(std::string_view glob, std::string_view path) {
  // So that `?` is one character rather than one byte.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(kUtf8);
  const bool matches = fnmatch(std::string(glob).c_str(), ToUtf8(path).c_str(), FNM_NOESCAPE) == 0;
  uselocale(previous);
  return matches;
}

bool PathEntryCovers(std::string_view entry, std::string_view path) {
  const std::string folder(absl::StripSuffix(entry, "/"));
  if (path == folder || path.starts_with(folder + "/")) return true;
  return folder.find_first_of("*?[") != std::string::npos &&
         (GlobMatches(folder, path) || GlobMatches(folder + "/*", path));
}

bool IsGovernancePath(std::string_view path) {
  for (const std::string_view part : absl::StrSplit(path, '/')) {
    if (absl::EqualsIgnoreCase(part, ".snodo")) return true;
  }
  return false;
}

}  // namespace snodo
