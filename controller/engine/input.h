// Everything that can happen to a task.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "snodo/v1/plan.pb.h"
#include "snodo/v1/step.pb.h"

namespace snodo::input {

// What a task runs under, from one submission or retry to the next.
struct Launch {
  v1::Rules rules;
  v1::RunSettings settings;
  v1::Checkout checkout;
  v1::Base base;
  std::vector<std::string> memory;
};

struct Submit {
  std::string task_id;
  std::string project_id;
  std::string spec;
  v1::Author author;
  std::string session_id;
  Launch launch;
  std::optional<v1::Import> imported;
  std::optional<v1::Inquiry> inquiry;
  std::string background;
  std::optional<v1::PlanLink> plan;
  // With `imported`, for a task that carries an integration branch.
  std::optional<v1::Integration> integration;
  std::optional<v1::CouncilLink> council;
  // The validation whose token is to be spent.
  std::string validation_id;
};

struct Retry {
  Launch launch;
  std::optional<std::string> append_spec;
  std::optional<std::string> replace_spec;
  bool fresh_start = false;
  // The task's work when the request was read, and that work as a child of `launch.base`.
  std::string earlier_commit;
  std::string carried_commit;
  // From a plan, in place of the link that the task has.
  std::optional<v1::PlanLink> plan;
};

struct StepFinished {
  std::string step_id;
  v1::StepResult result;
  // The controller's own reading of the commit that a coder left.
  std::optional<v1::Change> change;
};

struct Propose {
  v1::PendingDecision proposal;
};

struct Advise {
  v1::Advice advice;
};

struct Decide {
  int64_t etag = 0;
  v1::Ruling ruling = v1::RULING_UNSPECIFIED;
  std::string justification;
  v1::RunSettings settings;
};

struct Land {
  Launch launch;
  // The task's change, read again under `launch.rules`.
  v1::Change change;
};

// The task has reached the front of its lane.
struct LaneTurn {
  // The commit that it was built on in advance has landed.
  bool founded = false;
};

// These three answer the offer of `commit`.
struct Delivered {
  std::string commit;
  std::string request_url;
  // What went wrong on the side, such as a status that could not be set.
  std::string warning;
};
struct DeliveryRefused {
  std::string commit;
  std::string reason;
};
struct TipMoved {
  std::string commit;
  std::string tip;
  // The change re-applied to `tip`. If it conflicts, what is left of it without those paths.
  v1::Change landing;
  std::vector<std::string> conflicting_paths;
};

// The change has been re-applied to the commit of the task `behind`, which has not landed yet.
struct Speculate {
  std::string behind;
  // Its `commit` is that of the change as it was judged.
  TipMoved moved;
};

struct Redeliver {
  // Empty: the task's own.
  std::string checkout_path;
};
// Time has passed.
struct Tick {};
struct Cancel {
  std::string job_id;
};
struct Abandon {};
struct Review {
  v1::ReviewVerdict verdict = v1::REVIEW_VERDICT_UNSPECIFIED;
  std::string notes;
};
struct FinishByHand {
  std::string completed_by;
  std::string notes;
};

using Any = std::variant<Submit, Retry, StepFinished, Propose, Decide, Land, LaneTurn, Delivered,
                         DeliveryRefused, TipMoved, Speculate, Redeliver, Tick, Cancel, Abandon,
                         Review, FinishByHand, Advise>;

}  // namespace snodo::input
