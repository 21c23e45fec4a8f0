// `snodo code ...` becomes `snodo-code ...`, before any shared library has set itself up, since
// that is a good part of the time that the agent takes to start. So only the C library is used
// here.
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

namespace {

void HandOver(int argc, char** argv, char** environment) {
  if (argc < 2 || std::strcmp(argv[1], "code") != 0) return;
  std::array<char, PATH_MAX + NAME_MAX> path{};
  char* slash = readlink("/proc/self/exe", path.data(), PATH_MAX) > 0
                    ? std::strrchr(path.data(), '/')
                    : nullptr;
  if (slash != nullptr) {
    std::snprintf(slash, NAME_MAX, "/snodo-code");
    argv[1] = path.data();
    execve(path.data(), argv + 1, environment);
  }
  std::perror("Error: cannot run snodo-code, which belongs beside snodo");
  _exit(1);
}

[[gnu::section(".preinit_array"), gnu::used]] const auto kBeforeLibraries = &HandOver;

}  // namespace
