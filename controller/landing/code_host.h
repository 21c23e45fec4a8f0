// GitHub and GitLab, behind one interface.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "controller/landing/rest_api.h"
#include "snodo/v1/task_service.pb.h"

namespace snodo {

// Names the status that snodo sets on commits.
inline constexpr std::string_view kStatusName = "snodo/gate";

struct RequestDraft {
  std::string branch;
  std::string commit;
  std::string target;
  std::string title;
  std::string body;
  // A request that is open for the branch keeps the description that it has.
  bool keeps_description = false;
};

// A comment, or a file's part of the diff.
struct Passage {
  std::string heading;
  std::string text;
};

// Errors are as RestApi's.
class CodeHost {
 public:
  // Fails, with the remedy, for a remote at no known host. `stop` must outlive the result.
  static absl::StatusOr<std::unique_ptr<CodeHost>> Create(const v1::Remote& remote,
                                                          const v1::RemoteAccess& access,
                                                          const Cancellation& stop);
  virtual ~CodeHost() = default;

  // Returns the request's URL. Safe to repeat: one that is open for the branch is brought up to
  // date, and one that was closed or merged at this commit is left so.
  virtual absl::StatusOr<std::string> OpenRequest(const RequestDraft& draft) const = 0;
  virtual absl::Status MarkPassed(const std::string& commit,
                                  const std::string& description) const = 0;

  // Without its `text`.
  virtual absl::StatusOr<v1::GetChangeRequestResponse> ReadRequest(int64_t number) const = 0;
  virtual absl::StatusOr<std::vector<Passage>> ReadComments(int64_t number) const = 0;
  virtual absl::StatusOr<std::vector<Passage>> ReadDiff(int64_t number) const = 0;

  virtual absl::Status Comment(int64_t number, const std::string& text) const = 0;
  virtual absl::Status Approve(int64_t number) const = 0;
  virtual absl::Status RequestChanges(int64_t number, const std::string& text) const = 0;
  virtual absl::Status Close(int64_t number) const = 0;
};

// `base` has no URL or headers yet.
std::unique_ptr<CodeHost> MakeGitHub(const v1::Remote& remote, const std::string& token,
                                     HttpRequest base, const Cancellation& stop);
std::unique_ptr<CodeHost> MakeGitLab(const v1::Remote& remote, const std::string& token,
                                     HttpRequest base, const Cancellation& stop);

}  // namespace snodo
