#include "common/base/installation.h"

namespace snodo {
namespace {

const Path& Prefix() {
  static const Path kPrefix =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return kPrefix;
}

}  // namespace

std::string_view Version() { return SNODO_VERSION; }

Path SiblingProgram(std::string_view name) { return Prefix() / "bin" / name; }

Path BundledProgram(std::string_view name) { return Prefix() / "lib/snodo/bin" / name; }

}  // namespace snodo
