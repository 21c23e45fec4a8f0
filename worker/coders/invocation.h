// Turns an external coder's description into a shell script and the files that it needs. No I/O.
#pragma once

#include <map>
#include <string>

#include "common/base/file.h"
#include "snodo/v1/step.pb.h"

namespace snodo {

struct Invocation {
  std::string script;
  std::string input;
  // By path under HOME.
  std::map<std::string, std::string> files;
};

// Prints the program's path, and then its version. Exits 127 if there is no such program.
std::string IdentifyScript(const v1::ExternalCoder& coder);

// `folder` is the project's, in the sandbox.
Invocation DescribeInvocation(const v1::CodeWork& work, const Path& folder,
                              const std::string& prompt);

}  // namespace snodo
