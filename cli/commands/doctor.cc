#include "cli/commands/commands.h"
#include "cli/flow/launch.h"
#include "cli/local/stack.h"
#include "cli/shell/checklist.h"
#include "cli/shell/terminal.h"
#include "common/base/installation.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"

namespace snodo {
namespace {

class Doctor : public Checklist {
 public:
  void Examine() {
    absl::StatusOr<Client> client = Connect();
    const auto server =
        client.ok() ? client->Call(&ProjectStub::GetServerStatus, v1::GetServerStatusRequest())
                    : client.status();
    if (!Check("server", server.status(), server.ok() ? "version " + server->version() : ""))
      return;
    if (server->version() != Version())
      Note("server", "warn", absl::StrCat("this CLI is version ", Version()));
    ExamineIdentity(*client);
    std::optional<v1::Rules> rules;
    if (Project::Find().ok()) rules = ExamineProject();
    ExamineWorkers(*server, rules.value_or(v1::Rules()).execution());
  }

 private:
  void ExamineIdentity(const Client& client) {
    const auto me = client.Call(&LoginStub::WhoAmI, v1::WhoAmIRequest());
    if (!Check("identity", me.status(), me.ok() ? me->principal().name() : "") || !me->has_token())
      return;
    const absl::Time expiry = FromProto(me->token().expire_time());
    if (expiry - absl::Now() < absl::Hours(48))
      Note("identity", "warn", "your token expires " + LocalTime(expiry));
  }

  std::optional<v1::Rules> ExamineProject() {
    const absl::StatusOr<GovernedProject> open = GovernedProject::Open();
    const absl::StatusOr<v1::Rules> rules =
        open.ok() ? ResolveRules(open->file.protocol, open->state.mode(), "") : open.status();
    if (!Check("project", rules.status(),
               rules.ok() ? open->project.id + ", in mode " + open->state.mode() : ""))
      return std::nullopt;
    v1::CheckProvidersRequest request;
    request.set_project_id(open->project.id);
    const absl::Status chosen =
        open->client.team()
            ? absl::OkStatus()
            : ChooseSettings({.rules = *rules}, open->project.root, *request.mutable_settings(),
                             *request.mutable_credentials());
    if (chosen.ok() && request.settings().has_external_coder()) ExamineCoder(request.settings());
    const auto providers =
        chosen.ok() ? open->client.Call(&ProjectStub::CheckProviders, request) : chosen;
    if (!providers.ok() || providers->checks().empty()) {
      Check("providers", providers.status(), "this mode calls no model");
      return *rules;
    }
    for (const v1::ProviderCheck& check : providers->checks()) {
      const bool fine = check.problem().empty();
      Note("provider " + check.provider(),
           fine                                   ? "ok"
           : check.problem().ends_with("checked") ? "warn"
                                                  : "fail",
           fine ? "it lists its models" : check.problem());
    }
    return *rules;
  }

  void ExamineCoder(const v1::RunSettings& settings) {
    const v1::ExternalCoder& coder = settings.external_coder();
    const absl::StatusOr<ProcessOutput> found =
        RunProcess({.argv = {"/bin/sh", "-c", "command -v -- \"$0\"", coder.program()}});
    const std::string subject = "coder " + settings.coder_name();
    if (!found.ok() || found->exit_code != 0)
      return Note(subject, "fail", DescribeMissingCoder(coder));
    const bool signed_in = !coder.sign_in_files().empty() || !coder.sign_in_variables().empty();
    Note(subject, "ok",
         absl::StrCat(
             CleanText(found->out), signed_in ? ", on your sign-in" : "",
             settings.has_coder_model() ? ", on the key for " + CoderModelName(settings) : ""));
  }

  void ExamineWorkers(const v1::GetServerStatusResponse& server, const v1::Execution& execution) {
    int fitting = 0;
    int confined = 0;
    for (const v1::WorkerStatus& worker : server.workers()) {
      const auto has = [&](const std::string& label) {
        return std::ranges::contains(worker.labels(), label);
      };
      if (worker.draining() || !std::ranges::all_of(execution.worker_labels(), has)) continue;
      ++fitting;
      if (worker.sandbox_problem().empty()) ++confined;
      if (!worker.sandbox_problem().empty())
        Note("sandbox", "fail", worker.name() + ": " + worker.sandbox_problem());
    }
    const std::string labels = execution.worker_labels().empty()
                                   ? ""
                                   : " with the labels " + ListPaths(execution.worker_labels());
    Note("workers", fitting > 0 ? "ok" : "fail",
         absl::StrCat(Count(fitting, "worker"), labels, fitting > 0 ? "" : "; start one"));
    if (confined > 0) Note("sandbox", "ok", "it starts on " + Count(confined, "worker"));
  }
};

Outcome RunDoctor(const Args& args) {
  Doctor doctor;
  doctor.Examine();
  return doctor.Report(args);
}

}  // namespace

Command DoctorCommand() {
  return {"doctor",
          "Check the server, your access, the coder, providers, workers and sandboxes. Exits 1 if "
          "one fails",
          {},
          RunDoctor};
}

}  // namespace snodo
