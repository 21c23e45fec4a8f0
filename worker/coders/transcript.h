// Reads what an external coder prints, as it comes, in bounded memory.
#pragma once

#include <re2/re2.h>

#include <string>
#include <string_view>

#include "snodo/v1/external_coder.pb.h"
#include "snodo/v1/worker_service.pb.h"
#include "worker/workspace/known_secrets.h"

namespace snodo {

class Transcript {
 public:
  // `coder` must outlive it.
  explicit Transcript(const v1::ExternalCoder& coder)
      : coder_(coder), failure_(coder.failure_pattern(), RE2::Quiet) {}

  void Append(std::string_view bytes);
  // Takes a last line that has no newline.
  void Finish() { EndLine(); }

  bool failed() const { return failed_; }
  // The coder's own count. Empty if it gave none.
  const v1::TokenCounts& tokens() const { return tokens_; }
  // The end of the output, with no part of a secret in it.
  std::string Ending(const KnownSecrets& secrets) const;

 private:
  void EndLine();

  const v1::ExternalCoder& coder_;
  const RE2 failure_;
  std::string line_;
  std::string tail_;
  bool cut_ = false;
  bool failed_ = false;
  v1::TokenCounts tokens_;
};

}  // namespace snodo
