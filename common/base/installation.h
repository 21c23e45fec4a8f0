// Where this build of snodo lives.
#pragma once

#include <string_view>

#include "common/base/file.h"

namespace snodo {

std::string_view Version();

// One of our own programs, such as `snodo-worker`.
Path SiblingProgram(std::string_view name);

// A program that the package carries, such as `bwrap`.
Path BundledProgram(std::string_view name);

// The system's certificate authorities. The bundled libraries would look where they were built.
Path SystemCertificates();

}  // namespace snodo
