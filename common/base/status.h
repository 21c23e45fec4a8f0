// Error handling. A rejection is a value; a Status means that no answer was reached. Messages name
// the cause and, where there is one, the remedy.
#pragma once

#include <absl/status/status.h>
#include <absl/status/status_macros.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <string_view>

namespace snodo {

// Keeps the code, and adds what was being tried.
inline absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

template <typename... Parts>
absl::Status InvalidArgument(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status FailedPrecondition(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status NotFound(const Parts&... parts) {
  return absl::NotFoundError(absl::StrCat(parts...));
}

// For input past a stated limit.
template <typename... Parts>
absl::Status OverLimit(const Parts&... parts) {
  return absl::OutOfRangeError(absl::StrCat(parts...));
}

}  // namespace snodo
