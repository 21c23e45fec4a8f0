// Makes commits in one of snodo's own bare repositories.
#pragma once

#include <string>

#include "common/git/repository.h"
#include "tests/support/testing.h"

namespace snodo::test {

// As a file's contents, this deletes it.
inline const std::string kDeleted = "(deleted)";

// `parent`, which may be empty, with `files` written. Contents that begin with `-> ` make a link,
// and with `#!` an executable.
std::string CommitFiles(Repository& repository, const std::string& parent, const Files& files);

// The reverse.
Files FilesOfTree(const Repository& repository, const std::string& tree);

}  // namespace snodo::test
