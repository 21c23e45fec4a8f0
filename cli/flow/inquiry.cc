#include "cli/flow/inquiry.h"

#include "cli/flow/launch.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo {

absl::StatusOr<v1::SubmitTaskRequest> InquiryRequest(const GovernedProject& open,
                                                     const RunRequest& run,
                                                     const v1::Inquiry& inquiry,
                                                     const UserRepository::Head& base) {
  v1::Rules rules = run.rules;
  google::protobuf::erase_if(*rules.mutable_validators(), [&](const v1::Validator& validator) {
    return !IsAsked(inquiry, validator);
  });
  // Its base is the commit that was named, and no remote's tip.
  rules.mutable_execution()->set_delivery(v1::DELIVERY_LOCAL_MERGE);
  v1::SubmitTaskRequest request;
  ABSL_ASSIGN_OR_RETURN(
      *request.mutable_launch(),
      PrepareLaunch(open, {rules, run.options, run.model_overrides, /*judges_only=*/true}, base));
  *request.mutable_inquiry() = inquiry;
  // The commit is never delivered, and a CI job has no git identity.
  request.mutable_author()->set_name("snodo");
  request.mutable_author()->set_email("snodo@localhost");
  request.set_request_id(RandomHex(24));
  request.set_project_id(open.project.id);
  return request;
}

InquiryEnding EndingOf(const v1::Task& inquiry) {
  if (inquiry.state() == v1::TASK_STATE_VALIDATED) return {"pass", 0, "Proceed."};
  const std::string word = StatusWord(inquiry);
  if (word == "blocker") return {"blocker", 1, "A blocker cannot be authorised. Change the work."};
  if (word == "escalate") return {"escalate", 2, "A person must weigh the warnings."};
  if (word == "validator_error" || word == "environment_error")
    return {"validator_error", 3, "This is no verdict on the work. Repair the set-up."};
  return {"internal_error", kInternalErrorCode, "This is no verdict on the work. Run it again."};
}

Json InquiryJson(const v1::Task& inquiry) {
  const InquiryEnding ending = EndingOf(inquiry);
  Json fields = {{"status", ending.status},
                 {"task_id", inquiry.id()},
                 {"phase", Word(inquiry.inquiry().phase())},
                 {"mode", inquiry.rules().mode().id()},
                 {"results", VerdictsJson(CurrentRound(inquiry))},
                 {"policy_decision", TallyJson(CurrentRound(inquiry))},
                 {"instruction", ending.instruction}};
  if (ending.exit_code != 0)
    fields["error"] = inquiry.has_halt() ? inquiry.halt().reason() : StatusWord(inquiry);
  return fields;
}

absl::StatusOr<FetchedRequest> FetchRequest(const ConnectedProject& open, const std::string& remote,
                                            int number) {
  ABSL_ASSIGN_OR_RETURN(const auto request,
                        ReadChangeRequest(open, remote, number, /*in_full=*/false));
  FetchedRequest fetched{absl::StrCat("refs/snodo/request/", number, "/base"),
                         absl::StrCat("refs/snodo/request/", number, "/head"),
                         request.base_branch(),
                         absl::StrCat(request.title(), "\n\n", request.description())};
  ABSL_RETURN_IF_ERROR(
      UserRepository(open.project.root)
          .Run({"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
                "--", remote,
                absl::StrCat("+refs/heads/", request.base_branch(), ":", fetched.base),
                absl::StrCat("+", request.head_ref(), ":", fetched.head)})
          .status());
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head,
                        UserRepository(open.project.root).ReadRef(fetched.head));
  if (head.commit == request.head_commit()) return fetched;
  return absl::AbortedError("the request changed while it was being read; run this again");
}

}  // namespace snodo
