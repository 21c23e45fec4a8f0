#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "cli/templates/survey.h"
#include "common/base/text.h"
#include "common/protocol/compare.h"
#include "common/protocol/load.h"
#include "common/task/task.h"

namespace snodo {
namespace {

using ProtocolChanges = std::vector<ProtocolChange>;

Json ChangesJson(const ProtocolChanges& changes) {
  return JsonArray(changes, [](const ProtocolChange& change) {
    return Json{{"change", change.text}, {"loosens", change.loosens}};
  });
}

std::string Describe(const ProtocolChanges& changes) {
  std::string text;
  for (const bool loosens : {false, true}) {
    if (std::ranges::count(changes, loosens, &ProtocolChange::loosens) > 0)
      absl::StrAppend(&text,
                      loosens ? "May admit what was refused before:\n" : "Admits nothing more:\n");
    for (const ProtocolChange& change : changes) {
      if (change.loosens == loosens) absl::StrAppend(&text, "  ", change.text, "\n");
    }
  }
  return text;
}

// An empty `hash` is the current one, of which there may be none.
absl::StatusOr<v1::GetProtocolResponse> FetchHeld(const ConnectedProject& open,
                                                  const std::string& hash) {
  v1::GetProtocolRequest request;
  request.set_project_id(open.project.id);
  request.set_protocol_hash(hash);
  return open.client.Call(&ProjectStub::GetProtocol, request);
}

absl::StatusOr<ProtocolChanges> CompareWith(const std::string& source, const std::string& name,
                                            const ProtocolFile& file) {
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile earlier, ProtocolFile::Parse(source, name));
  return CompareProtocols(earlier.protocol, file.protocol);
}

absl::StatusOr<std::string> TemplateSource(const Project& project, const std::string& name) {
  const auto templates = ListTemplates();
  if (std::ranges::none_of(templates, [&](const auto& known) { return known.first == name; }))
    return NotFound(
        "the protocol names no template that snodo has; give --template NAME or --against HASH");
  ABSL_ASSIGN_OR_RETURN(const ProjectFacts facts, SurveyProject(project.root, ""));
  return FitTemplate(name, facts).source;
}

Outcome Diff(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile file,
                        ProtocolFile::Load(args.Text("PATH", open.project.protocol_path())));
  std::string against;
  std::string source;
  if (args.Has("--template") || !(args.Has("--against") || open.client.team())) {
    const std::string name =
        absl::AsciiStrToLower(args.Text("--template", file.protocol.template_name()));
    against = "the template " + name;
    ABSL_ASSIGN_OR_RETURN(source, TemplateSource(open.project, name));
  } else {
    ABSL_ASSIGN_OR_RETURN(const v1::GetProtocolResponse held,
                          FetchHeld(open, args.Text("--against")));
    if (held.protocol_hash().empty())
      return NotFound(
          "the server has no protocol for this project yet; `snodo protocol apply` gives it one");
    against = "the version " + held.protocol_hash().substr(0, 12);
    source = held.source();
  }
  ABSL_ASSIGN_OR_RETURN(const ProtocolChanges changes, CompareWith(source, against, file));
  Json fields = {{"against", against}, {"changes", ChangesJson(changes)}};
  if (changes.empty()) return args.Show(fields, "The same as " + against + ".");
  fields["error"] = "it differs from " + against;
  return args.Show(fields, absl::StrCat("Compared with ", against, "\n", Describe(changes)), 1);
}

Outcome Apply(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile file,
                        ProtocolFile::Load(args.Text("PATH", open.project.protocol_path())));
  if (!file.warnings.empty()) PrintError(file.warnings);
  ABSL_ASSIGN_OR_RETURN(const v1::GetProtocolResponse held, FetchHeld(open, ""));
  ABSL_ASSIGN_OR_RETURN(const ProtocolChanges changes,
                        held.protocol_hash().empty()
                            ? ProtocolChanges()
                            : CompareWith(held.source(), "the server's protocol", file));
  if (!changes.empty())
    (args.json() ? PrintError : Print)(Describe(changes), v1::SEVERITY_UNSPECIFIED);
  if (std::ranges::any_of(changes, &ProtocolChange::loosens) && !args.Has("--yes") &&
      !Confirm("Apply it, though it loosens the rules?"))
    return absl::CancelledError("nothing was applied; --yes skips the question");
  v1::ApplyProtocolRequest request;
  request.set_project_id(open.project.id);
  request.set_source(file.source);
  request.set_replaces(held.protocol_hash());
  ABSL_ASSIGN_OR_RETURN(const auto applied, open.client.Call(&ProjectStub::ApplyProtocol, request));
  const std::string& hash = applied.protocol_hash();
  return args.Show(
      {{"protocol_hash", hash},
       {"previous_protocol_hash", TextOrNull(held.protocol_hash())},
       {"changes", ChangesJson(changes)}},
      absl::StrCat(hash == held.protocol_hash() ? "Nothing to apply; the protocol is " : "Applied ",
                   hash.substr(0, 12), ". Tasks under way keep the version that they began with."));
}

Outcome History(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  v1::ListProtocolsRequest request;
  request.set_project_id(open.project.id);
  Json versions = Json::array();
  std::string text;
  const auto show = [&](const v1::ProtocolVersion& version) {
    versions.push_back({{"protocol_hash", version.protocol_hash()},
                        {"applied_by", version.applied_by()},
                        {"applied_at", TimeJson(version.apply_time())},
                        {"loosenings", JsonArray(version.loosenings())}});
    absl::StrAppend(&text, version.protocol_hash().substr(0, 12), "  ",
                    LocalTime(FromProto(version.apply_time())), "  ", version.applied_by(), "\n");
    for (const std::string& loosening : version.loosenings())
      absl::StrAppend(&text, "  loosens ", loosening, "\n");
    return !IsFull(args, versions.size());
  };
  ABSL_RETURN_IF_ERROR(open.client.ForEachPage(&ProjectStub::ListProtocols, request,
                                               [&](const v1::ListProtocolsResponse& page) {
                                                 return std::ranges::all_of(page.versions(), show);
                                               }));
  return args.Show({{"versions", versions}}, text.empty() ? "No protocol has been applied." : text);
}

}  // namespace

std::vector<Command> ProtocolVersionCommands() {
  const Option path{"PATH", kArgument, "By default the project's own"};
  return {{"apply",
           "Make a protocol the server's, after showing what it loosens",
           {path, {"--yes,-y", kFlag, "Do not ask"}},
           Apply},
          {.name = "diff",
           .help = "Compare with a team server's protocol, or on a laptop with the template. Exits "
                   "1 if they differ, 2 if one cannot be read",
           .options = {path,
                       {"--against", kText, "This version, by the first digits of its hash"},
                       {"--template", kText, "This template"}},
           .run = Diff,
           .failure_code = 2},
          {"history",
           "List the versions, newest first, with who applied each and what it loosened",
           {LimitOption()},
           History}};
}

}  // namespace snodo
