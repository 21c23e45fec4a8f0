// Reads what a branch would add to another, for `snodo submit` and `snodo validate`.
#pragma once

#include <string>

#include "cli/checkout/project.h"
#include "cli/checkout/repository.h"

namespace snodo {

// The branch `into`. With none, the current branch, or the default one if `ref` is the current one.
absl::StatusOr<UserRepository::Head> ChooseTarget(const UserRepository& repository,
                                                  const std::string& ref, const std::string& into);

// The working tree may be the submitted branch's, whose rules are not the ones to judge it by.
absl::StatusOr<ProtocolFile> ProtocolOf(const Project& project, const UserRepository::Head& target);

struct Submission {
  v1::ImportSource source;
  // Of the commits that the target lacks, oldest first.
  std::string messages;
};

absl::StatusOr<Submission> ReadSubmission(const UserRepository& repository, const std::string& ref,
                                          const UserRepository::Head& target);

}  // namespace snodo
