// Makes a conversation's model calls: within its budget, counted, and traced.
#pragma once

#include <string>

#include "cli/code/record/trace.h"
#include "cli/code/session/session.h"
#include "worker/context/step_context.h"

namespace snodo::code {

// Serves one prompt, which is one trace. Arguments must outlive it. Fails as Model does.
class Caller {
 public:
  Caller(Session& session, const Cancellation& cancellation);

  // `role` is `main`, whose reply is shown as it comes, or what else the call is for.
  absl::StatusOr<Reply> Complete(const std::string& model, const std::string& role,
                                 const Conversation& conversation);
  // One question to the weak model, or failing that the usual one.
  absl::StatusOr<std::string> AskAside(const std::string& role, std::string instructions,
                                       std::string text);
  const std::string& aside_model() const;
  absl::StatusOr<Embeddings> Embed(const std::vector<std::string>& texts);

  const Cancellation& cancellation() const { return context_.cancellation; }
  Trace& trace() { return trace_; }
  // Ends the trace. `error` is as in Span.
  void Finish(std::string error);

 private:
  absl::StatusOr<const v1::ModelSettings*> Admit(const std::string& model);
  Span Describe(const char* operation, const v1::ModelEndpoint& endpoint, absl::Time start,
                const absl::Status& outcome) const;

  Session& session_;
  StepContext context_;
  Trace trace_;
  const absl::Time start_;
  // The latest try's.
  v1::ModelCall settled_;
};

// The kind of a failure, as Span takes it; empty for OK.
std::string ErrorWord(const absl::Status& status);

}  // namespace snodo::code
