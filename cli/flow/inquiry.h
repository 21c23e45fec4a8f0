// Asks validators about a spec or a change, and lands nothing.
#pragma once

#include "cli/checkout/repository.h"
#include "cli/flow/open_project.h"
#include "common/config/run_settings.h"

namespace snodo {

// Without its spec, or the change. Needs the keys of the validators that are asked, and no others.
absl::StatusOr<v1::SubmitTaskRequest> InquiryRequest(const GovernedProject& open,
                                                     const RunRequest& run,
                                                     const v1::Inquiry& inquiry,
                                                     const UserRepository::Head& base);

inline constexpr int kInternalErrorCode = 4;

struct InquiryEnding {
  std::string_view status;
  int exit_code;
  std::string_view instruction;
};
InquiryEnding EndingOf(const v1::Task& inquiry);
// The fields of `snodo validate --json`.
Json InquiryJson(const v1::Task& inquiry);

// A pull or merge request whose two ends are in the user's repository.
struct FetchedRequest {
  // Refs of our own.
  std::string base;
  std::string head;
  std::string base_branch;
  // Its title and description.
  std::string spec;
};
absl::StatusOr<FetchedRequest> FetchRequest(const ConnectedProject& open, const std::string& remote,
                                            int number);

}  // namespace snodo
