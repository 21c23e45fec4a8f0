// Tasks run while programs are killed and links are cut. SNODO_CHAOS_TASKS sets how many.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <iostream>
#include <set>

#include "common/base/digest.h"
#include "common/task/task.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

constexpr size_t kInFlight = 12;

// Does one harm at a time, and mends it when its time is up.
class Vandal {
 public:
  // With `patient`, some cuts outlast the keep-alives of every connection.
  Vandal(Team& team, bool patient) : team_(team), patient_(patient) {}

  void Act() {
    if (absl::Now() < until_) return;
    if (mend_) {
      Mend();
      until_ = absl::Now() + absl::Milliseconds(300 + dice_.Below(2000));
      return;
    }
    // In turn, so that a short run has every kind too.
    const int kind = turn_++ % 6;
    Node& node = kind % 3 == 0   ? team_.controllers[dice_.Below(2)]
                 : kind % 3 == 1 ? team_.workers[dice_.Below(3)]
                                 : team_.database;
    const bool cuts = kind >= 3;
    cuts ? node.host.SetLink(false) : node.Kill();
    mend_ = [&node, cuts] { cuts ? node.host.SetLink(true) : node.Start(); };
    until_ = absl::Now() + absl::Milliseconds(cuts && patient_ && dice_.OneIn(5)
                                                  ? 20'000
                                                  : 100 + dice_.Below(cuts ? 3000 : 600));
  }

  void Mend() {
    if (mend_) std::exchange(mend_, nullptr)();
  }
  int harms() const { return turn_; }

 private:
  Team& team_;
  const bool patient_;
  Dice dice_;
  int turn_ = 0;
  absl::Time until_ = absl::Now() + absl::Milliseconds(500);
  std::function<void()> mend_;
};

// A caller that repeats whatever went unanswered, and takes up a task that a fault has stopped.
class Submitter {
 public:
  Submitter(Team& team, const std::string& token) : project_id_(team.project_id()) {
    for (size_t i = 0; i < team.controllers.size(); ++i) clients_.push_back(team.Connect(token, i));
    v1::OpenProjectRequest open;
    open.set_project_id(project_id_);
    launch_.set_protocol_hash(
        Must(clients_[0].Call(&ProjectStub::OpenProject, open)).protocol_hash());
    launch_.set_mode("work");
    launch_.mutable_checkout()->set_branch("main");
  }

  void Step(int total) {
    if (submitted_ < total && in_flight_.size() < kInFlight) Submit();
    if (in_flight_.empty()) return;
    in_flight_.push_back(in_flight_.front());
    in_flight_.pop_front();
    v1::GetTaskRequest request;
    request.set_id(in_flight_.back());
    const auto found = Try(&TaskStub::GetTask, request);
    ASSERT_FALSE(absl::IsNotFound(found.status())) << "an acknowledged task is lost";
    if (found.ok() && IsAtRest(found->task())) TakeUp(found->task());
  }

  int landed = 0;
  std::set<std::string> taken_up;

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Try(grpc::Status (TaskStub::*method)(grpc::ClientContext*,
                                                                const Request&, Response*),
                               const Request& request) {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Seconds(1)));
    Response response;
    ABSL_RETURN_IF_ERROR(FromGrpc((clients_[++calls_ % clients_.size()].stub<TaskStub>().*method)(
        &context, request, &response)));
    return response;
  }

  void Submit() {
    v1::SubmitTaskRequest request;
    request.set_request_id(absl::StrCat(submitted_));
    request.set_project_id(project_id_);
    request.set_spec(absl::StrCat("echo once > file", submitted_));
    request.mutable_author()->set_name("Ana");
    request.mutable_author()->set_email("ana@example.com");
    *request.mutable_launch() = launch_;
    if (const auto response = Try(&TaskStub::SubmitTask, request); response.ok()) {
      in_flight_.push_back(response->task().id());
      ++submitted_;
    }
  }

  void TakeUp(const v1::Task& task) {
    if (task.state() == v1::TASK_STATE_LANDED) {
      in_flight_.pop_back();
      ++landed;
      return;
    }
    ASSERT_THAT(StatusWord(task), ::testing::AnyOf("environment_error", "unmerged"))
        << task.halt().reason();
    if (taken_up.insert(task.id()).second)
      std::cout << task.id() << ": " << task.halt().reason() << task.delivery_problem() << "\n";
    v1::RetryTaskRequest request;
    request.set_request_id(absl::StrCat("retry ", task.revision()));
    request.set_task_id(task.id());
    *request.mutable_launch() = launch_;
    Try(&TaskStub::RetryTask, request).IgnoreError();
  }

  std::string project_id_;
  std::vector<Client> clients_;
  v1::Launch launch_;
  std::deque<std::string> in_flight_;
  int submitted_ = 0;
  size_t calls_ = 0;
};

TEST(ChaosTest, NoTaskIsLostOrLandsTwiceAndEveryChainVerifies) {
  if (!EnterSwitchedNetwork()) return;
  int total = 0;
  const bool long_form = absl::SimpleAtoi(GetEnv("SNODO_CHAOS_TASKS"), &total);
  if (!long_form) total = 40;
  Team team(2, {"--lease", "2s"});
  for (int i = 0; i < 3; ++i) team.AddWorker();
  team.admin().Govern({.execution = "delivery: merge_queue"});
  team.Share();
  Submitter submitter(team, team.Add("ana").token);
  Vandal vandal(team, long_form);

  const absl::Time start = absl::Now();
  for (absl::Time progress = start; submitter.landed < total || vandal.harms() < 6;
       absl::SleepFor(absl::Milliseconds(30))) {
    const int before = submitter.landed;
    vandal.Act();
    ASSERT_NO_FATAL_FAILURE(submitter.Step(total));
    if (submitter.landed > before) progress = absl::Now();
    ASSERT_LT(absl::Now() - progress, absl::Minutes(3)) << "stuck after " << before;
  }
  vandal.Mend();

  std::cout << total << " tasks, " << vandal.harms() << " kills and cuts, "
            << submitter.taken_up.size() << " retried, in " << absl::Now() - start << "\n";
  const Words trailers =
      absl::StrSplit(team.git.Git({"log", "--format=%(trailers:key=Snodo-Task,valueonly)", "main"}),
                     '\n', absl::SkipEmpty());
  EXPECT_THAT(trailers, SizeIs(total));
  EXPECT_THAT(std::set(trailers.begin(), trailers.end()), SizeIs(total));
  EXPECT_THAT(Words(absl::StrSplit(team.git.Git({"grep", "-l", "^once$", "main"}), '\n')),
              SizeIs(total));
  EXPECT_THAT(team.admin().Snodo({"audit", "verify"}), Exits(0));
  EXPECT_THAT(team.admin().Snodo({"audit", "verify", "--server"}), Exits(0));
  EXPECT_THAT(team.admin().Events("task_submitted"), SizeIs(total));
  EXPECT_THAT(team.admin().Events("task_merged"), SizeIs(total));
}

}  // namespace
}  // namespace snodo::test
