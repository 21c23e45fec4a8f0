#include "tests/support/submitter.h"

#include <absl/strings/str_split.h>

#include <iostream>

#include "common/task/task.h"

namespace snodo::test {
namespace {

constexpr size_t kInFlight = 12;

template <typename Request, typename Response>
absl::StatusOr<Response> TryOnce(const Client& client,
                                 grpc::Status (TaskStub::*method)(grpc::ClientContext*,
                                                                  const Request&, Response*),
                                 const Request& request) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Seconds(1)));
  Response response;
  ABSL_RETURN_IF_ERROR(FromGrpc((client.stub<TaskStub>().*method)(&context, request, &response)));
  return response;
}

}  // namespace

Submitter::Submitter(Team& team, const std::string& token, Words faults)
    : team_(team), faults_(std::move(faults)) {
  for (size_t i = 0; i < team.controllers.size(); ++i) clients_.push_back(team.Connect(token, i));
  v1::OpenProjectRequest open;
  open.set_project_id(team.project_id());
  launch_.set_protocol_hash(
      Must(clients_[0].Call(&ProjectStub::OpenProject, open)).protocol_hash());
  launch_.set_mode("work");
  launch_.mutable_checkout()->set_branch("main");
}

void Submitter::Step(int total) {
  if (submitted_ < total && in_flight_.size() < kInFlight) Submit();
  if (in_flight_.empty()) return;
  in_flight_.push_back(in_flight_.front());
  in_flight_.pop_front();
  v1::GetTaskRequest request;
  request.set_id(in_flight_.back());
  const auto found = TryOnce(NextClient(), &TaskStub::GetTask, request);
  ASSERT_FALSE(absl::IsNotFound(found.status())) << "an acknowledged task is lost";
  if (found.ok() && IsAtRest(found->task())) TakeUp(found->task());
}

void Submitter::ExpectEachLandedOnce() const {
  const GitServer& git = team_.git;
  const Words trailers =
      absl::StrSplit(git.Git({"log", "--format=%(trailers:key=Snodo-Task,valueonly)", "main"}),
                     '\n', absl::SkipEmpty());
  EXPECT_THAT(trailers, SizeIs(submitted_));
  EXPECT_THAT(std::set(trailers.begin(), trailers.end()), SizeIs(submitted_));
  EXPECT_THAT(Words(absl::StrSplit(git.Git({"grep", "-l", "^once$", "main"}), '\n')),
              SizeIs(submitted_));
  EXPECT_THAT(team_.admin().Snodo({"audit", "verify"}), Exits(0));
  EXPECT_THAT(team_.admin().Snodo({"audit", "verify", "--server"}), Exits(0));
  EXPECT_THAT(team_.admin().Events("task_submitted"), SizeIs(submitted_));
  EXPECT_THAT(team_.admin().Events("task_merged"), SizeIs(submitted_));
}

void Submitter::Submit() {
  v1::SubmitTaskRequest request;
  request.set_request_id(absl::StrCat(submitted_));
  request.set_project_id(team_.project_id());
  request.set_spec(absl::StrCat("echo once > file", submitted_));
  request.mutable_author()->set_name("Ana");
  request.mutable_author()->set_email("ana@example.com");
  *request.mutable_launch() = launch_;
  if (const auto response = TryOnce(NextClient(), &TaskStub::SubmitTask, request); response.ok()) {
    in_flight_.push_back(response->task().id());
    ++submitted_;
  }
}

void Submitter::TakeUp(const v1::Task& task) {
  if (task.state() == v1::TASK_STATE_LANDED) {
    in_flight_.pop_back();
    ++landed_;
    return;
  }
  ASSERT_THAT(StatusWord(task), ::testing::AnyOfArray(faults_)) << task.halt().reason();
  if (taken_up_.insert(task.id()).second)
    std::cout << task.id() << ": " << task.halt().reason() << task.delivery_problem() << "\n";
  v1::RetryTaskRequest request;
  request.set_request_id(absl::StrCat("retry ", task.revision()));
  request.set_task_id(task.id());
  *request.mutable_launch() = launch_;
  TryOnce(NextClient(), &TaskStub::RetryTask, request).IgnoreError();
}

}  // namespace snodo::test
