#include "worker/coders/external.h"

#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include <atomic>
#include <list>
#include <thread>

#include "common/base/text.h"
#include "common/task/task.h"
#include "worker/coders/gateway.h"
#include "worker/coders/invocation.h"
#include "worker/coders/sign_in.h"
#include "worker/coders/transcript.h"
#include "worker/sandbox/usage.h"

namespace snodo {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr absl::Duration kProgressInterval = absl::Seconds(20);
constexpr int kNotFound = 127;

// One attempt.
class ExternalRun {
 public:
  ExternalRun(const v1::CodeWork& work, const CoderErrand& errand, Workspace& workspace,
              StepContext& context)
      : work_(work),
        errand_(errand),
        coder_(work.external()),
        workspace_(workspace),
        context_(context),
        hosts_(coder_.hosts().begin(), coder_.hosts().end()) {
    const auto& allowed = work.workspace().sandbox().allowed_hosts();
    hosts_.insert(hosts_.end(), allowed.begin(), allowed.end());
  }

  absl::StatusOr<v1::CoderReport> Run() {
    ABSL_RETURN_IF_ERROR(Identify());
    ABSL_ASSIGN_OR_RETURN(const v1::CommandRun run,
                          work_.model().endpoints().empty() ? RunOnSignIn() : RunOnKey());
    report_.set_output_tail(transcript_.Ending(workspace_.secrets()));
    report_.set_stop_reason(run.timed_out() ? v1::STOP_REASON_TIMED_OUT
                                            : v1::STOP_REASON_COMPLETED);
    if (run.stopped_by().starts_with(kSilenceLimit))
      report_.set_silent_seconds(coder_.silence_seconds());
    if (run.timed_out() || (run.exit_code() == 0 && !transcript_.failed())) return report_;
    return AsFault(
        run.stopped_by().empty() ? v1::FAULT_KIND_MODEL : v1::FAULT_KIND_ENVIRONMENT,
        FailedPrecondition("the coder `", coder_.name(), "` ",
                           run.exit_code() == 0 ? "reported a failure" : DescribeEnding(run), "\n",
                           Tail(report_.output_tail(), 2000)));
  }

 private:
  absl::Status Identify() {
    ABSL_ASSIGN_OR_RETURN(const v1::CommandRun run,
                          workspace_.Run(IdentifyScript(coder_), "", absl::Minutes(1)));
    if (run.exit_code() == kNotFound)
      return AsFault(v1::FAULT_KIND_CODER_MISSING,
                     FailedPrecondition(DescribeMissingCoder(coder_)));
    const std::pair<std::string, std::string> lines =
        absl::StrSplit(run.output_tail(), absl::MaxSplits('\n', 1));
    report_.set_binary(lines.first);
    report_.set_version(lines.second);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::CommandRun> RunOnSignIn() {
    ABSL_ASSIGN_OR_RETURN(
        Meter::Call metered,
        context_.meter.BeginOnSubscription(
            errand_.role,
            absl::StrCat(coder_.name(), coder_.model().empty() ? "" : "/", coder_.model())));
    for (const v1::SignInFile& file : coder_.sign_in_files()) {
      ABSL_ASSIGN_OR_RETURN(SignIn lent,
                            SignIn::Lend(file, coder_.model(), workspace_.written().home,
                                         workspace_.secrets(), context_.cancellation));
      sign_ins_.push_back(std::move(lent));
    }
    Proxy proxy([this] { return hosts_; });
    absl::StatusOr<v1::CommandRun> run = Execute(proxy);
    metered.Measure(transcript_.tokens());
    for (SignIn& lent : sign_ins_) {
      if (const absl::Status kept = lent.Return(); !kept.ok())
        context_.say(
            absl::StrCat("the coder renewed your sign-in, which was not saved, so you may have to "
                         "sign in again: ",
                         kept.message()));
    }
    NoteRefusals(proxy.refused());
    return run;
  }

  absl::StatusOr<v1::CommandRun> RunOnKey() {
    Gateway gateway(work_.model(), errand_.role, context_, stop_);
    Proxy proxy([this] { return hosts_; }, std::bind_front(&Gateway::Serve, &gateway));
    absl::StatusOr<v1::CommandRun> run = Execute(proxy);
    NoteRefusals(proxy.refused());
    NoteRefusals(gateway.refused());
    ABSL_RETURN_IF_ERROR(gateway.problem());
    return run;
  }

  absl::StatusOr<v1::CommandRun> Execute(Proxy& proxy) {
    Invocation invocation =
        DescribeInvocation(work_, workspace_.folder(),
                           absl::StrCat(errand_.instructions, "- Hosts that you can reach: ",
                                        hosts_.empty() ? "none" : ListPaths(hosts_, hosts_.size()),
                                        "\n\n", errand_.task));
    for (const auto& [path, contents] : invocation.files)
      ABSL_RETURN_IF_ERROR(Layers({workspace_.written().home}).Write(path, contents));
    SandboxCommand command{.script = std::move(invocation.script),
                           .input = std::move(invocation.input),
                           .timeout = absl::Seconds(work_.timeout_seconds()),
                           .proxy = &proxy,
                           .silence = absl::Seconds(coder_.silence_seconds()),
                           .on_output = [this](std::string_view bytes) {
                             lines_ += std::ranges::count(bytes, '\n');
                             transcript_.Append(bytes);
                           }};
    // Not in the script, which the list of processes shows.
    for (const std::string& name : coder_.sign_in_variables())
      command.settings.add_environment(
          absl::StrCat(name, "=", (*context_.credentials.mutable_api_keys())[name]));

    const std::jthread attendant([this] { Attend(); });
    absl::StatusOr<v1::CommandRun> run = workspace_.Execute(std::move(command), stop_);
    stop_.Cancel();
    proxy.Stop();
    transcript_.Finish();
    return run;
  }

  // Beside the coder, for as long as it runs. What the coder prints is not passed on as it comes,
  // since it may hold a token that we have yet to learn.
  void Attend() {
    const absl::Time start = absl::Now();
    for (absl::Time said = start; stop_.Sleep(kTick);) {
      if (context_.cancellation.cancelled()) stop_.Cancel();
      for (SignIn& lent : sign_ins_) lent.Sync().IgnoreError();
      if (absl::Now() - said < kProgressInterval) continue;
      said = absl::Now();
      context_.meter.Flush().IgnoreError();
      context_.say(absl::StrCat(coder_.name(), " has worked for ",
                                absl::FormatDuration(absl::Trunc(said - start, absl::Seconds(1))),
                                " and printed ", Count(lines_, "line")));
    }
  }

  void NoteRefusals(const std::set<std::string>& refused) {
    std::set<std::string> masked;
    for (const std::string& request : refused)
      masked.insert(ToUtf8(workspace_.secrets().Mask(request)));
    if (!masked.empty()) context_.say("the coder was refused " + ListPaths(masked));
    context_.refused_requests.merge(masked);
  }

  const v1::CodeWork& work_;
  const CoderErrand& errand_;
  const v1::ExternalCoder& coder_;
  Workspace& workspace_;
  StepContext& context_;
  std::vector<std::string> hosts_;
  // Ends the coder early, and its attendant.
  const Cancellation stop_;
  std::list<SignIn> sign_ins_;
  Transcript transcript_{coder_};
  std::atomic<size_t> lines_ = 0;
  v1::CoderReport report_;
};

}  // namespace

absl::StatusOr<v1::CoderReport> RunExternalCoder(const v1::CodeWork& work,
                                                 const CoderErrand& errand, Workspace& workspace,
                                                 StepContext& context) {
  return ExternalRun(work, errand, workspace, context).Run();
}

}  // namespace snodo
