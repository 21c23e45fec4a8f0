// How the programs end.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace snodo {

// Runs no static destructor or exit handler. gRPC's threads outlive `main`, and would go on using
// what those free, OpenSSL's state above all.
[[noreturn]] inline void ExitNow(int code) {
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(code);
}

}  // namespace snodo
