// Lends a coder its user's sign-in for one attempt.
//
// A coder that renews its token spends the old one, and the user, left with that, would be signed
// out. So renewals go back to the user's file, and changes to that file come in. The coder is not
// trusted with the rest of the file: only the values of its tokens and times are taken from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/cancellation.h"
#include "common/base/json.h"
#include "snodo/v1/external_coder.pb.h"
#include "worker/workspace/known_secrets.h"

namespace snodo {

// Applies to `users` those renewals of `before` that `after` holds, except where `users` has itself
// moved on. Its shape never changes. Every token that `after` renewed is added to `secrets`.
void ApplyRenewals(const Json& before, const Json& after, Json& users, KnownSecrets& secrets);

// Without the user's tokens for MCP servers. Of a file with an entry for each provider, only that
// of `model`, if it is written PROVIDER/ID.
std::string CodersPart(const std::string& sign_in, std::string_view model);

// Not thread-safe.
class SignIn {
 public:
  // Copies its part of the file into `home`, and adds its tokens to `secrets`. Of coders that start
  // together, all but the first wait a little, so that an expired token is renewed only once.
  static absl::StatusOr<SignIn> Lend(const v1::SignInFile& file, const std::string& model,
                                     const Path& home, KnownSecrets& secrets,
                                     const Cancellation& cancellation);

  // Carries changes both ways. Safe while the coder runs. An error means that a renewal could not
  // be saved; the next call tries again.
  absl::Status Sync();
  // Call once the coder has ended.
  absl::Status Return();

 private:
  SignIn(v1::SignInFile file, std::string model, Fd home, KnownSecrets& secrets)
      : file_(std::move(file)),
        model_(std::move(model)),
        home_(std::move(home)),
        secrets_(secrets) {}
  absl::StatusOr<Fd> OpenCopy(int flags) const;
  std::optional<std::string> ReadCopy() const;
  void Learn(const std::string& text);
  void LetOthersStart();

  v1::SignInFile file_;
  std::string model_;
  Fd home_;
  KnownSecrets& secrets_;
  // What the user's file and the coder's held when they were last in step.
  std::string users_;
  std::string copy_;
  bool first_ = false;
};

}  // namespace snodo
