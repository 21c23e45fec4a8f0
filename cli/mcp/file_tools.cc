#include "cli/checkout/snapshot.h"
#include "cli/flow/inquiry.h"
#include "cli/mcp/tool.h"
#include "cli/mcp/waiting.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/tool_grants.h"
#include "common/task/payload.h"
#include "common/task/task.h"
#include "snodo/v1/tool_service.grpc.pb.h"

namespace snodo::mcp {
namespace {

constexpr size_t kFileBytes = 4 * limits::kMiB;
constexpr size_t kMostNames = 10'000;

absl::StatusOr<Path> Locate(const ToolCall& call, const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(const Path relative, call.Resolve(path));
  return call.open.project.root / relative;
}

ToolResult ReadText(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const Path file, Locate(call, call.Text("path")));
  if (std::error_code absent; !is_regular_file(file, absent))
    return NotFound(PrintablePath(call.Text("path")), " is not a file");
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, kFileBytes));
  if (absl::StrContains(bytes, '\0'))
    return InvalidArgument(PrintablePath(call.Text("path")), " is not UTF-8 text");
  return ToUtf8(bytes);
}

ToolResult ListFiles(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const Path folder, Locate(call, call.Text("directory")));
  ABSL_ASSIGN_OR_RETURN(std::vector<std::string> names, ListFolder(folder));
  std::erase(names, ".git");
  if (names.size() > kMostNames)
    return OverLimit("the folder has ", names.size(), " entries, which is over the limit of ",
                     kMostNames);
  return JsonArray(
      names, [&](const std::string& name) { return IsFolder(folder / name) ? name + "/" : name; });
}

ToolResult WriteText(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const Path file, Locate(call, call.Text("path")));
  const Path relative = file.lexically_relative(call.open.project.root);
  ABSL_RETURN_IF_ERROR(CheckAgentMayWrite(call.open.file.protocol, relative.native()));
  std::error_code absent;
  // Either may be a link to a file of another name.
  for (const Path& protocol : {call.served.protocol_path(), call.open.project.protocol_path()}) {
    if (equivalent(file, protocol, absent))
      return FailedPrecondition(PrintablePath(relative.native()),
                                " is the protocol, which no tool writes");
  }
  const std::filesystem::file_status earlier = status(file, absent);
  if (exists(earlier) && !is_regular_file(earlier))
    return InvalidArgument(PrintablePath(relative.native()),
                           " is there already, and is not a file");
  const std::string content = call.Text("content");
  ABSL_RETURN_IF_ERROR(MakeFolders(file.parent_path()));
  ABSL_RETURN_IF_ERROR(ReplaceFile(
      file, content, exists(earlier) ? static_cast<mode_t>(earlier.permissions()) : 0644));
  return Json{{"path", relative.native()}, {"bytes", content.size()}};
}

ToolResult RunTests(const ToolCall& call) {
  const GovernedProject& open = call.open;
  ABSL_ASSIGN_OR_RETURN(const Path path, call.Resolve(call.Text("test_path")));
  const UserRepository repository(open.project.root);
  ABSL_ASSIGN_OR_RETURN(UserRepository::Head head, repository.ReadRef("HEAD"));
  ABSL_ASSIGN_OR_RETURN(head.commit,
                        CommitWorkingTree(repository, head.commit, "Tests of the working tree"));
  // None of the mode's validators is asked, so none needs a key.
  ABSL_ASSIGN_OR_RETURN(const v1::SubmitTaskRequest inquiry,
                        InquiryRequest(open, {.rules = call.rules}, {}, head));
  v1::RunTestsRequest request;
  request.set_request_id(inquiry.request_id());
  request.set_project_id(open.project.id);
  *request.mutable_launch() = inquiry.launch();
  request.set_runner(call.Has("command_type") ? call.Text("command_type") : "pytest");
  request.set_path(ToUtf8(path.native()));
  ABSL_ASSIGN_OR_RETURN(const auto started,
                        open.client.Call(&v1::ToolService::Stub::RunTests, request));

  const absl::StatusOr<v1::Task> task = AwaitJob(open.client, started.task());
  if (absl::IsCancelled(task.status()))
    open.client.Call(&TaskStub::CancelTask, RequestFor<v1::CancelTaskRequest>(started.task()))
        .IgnoreError();
  ABSL_RETURN_IF_ERROR(task.status());
  const Json verdicts = VerdictsJson(task->proposal());
  if (verdicts.empty())
    return FailedPrecondition("the tests did not run: ", task->jobs().rbegin()->outcome());
  return verdicts[0];
}

}  // namespace

Tools FileTools() {
  const Parameter path = Required("path", kText, "From the project's root");
  return {
      {"read_file", "Reads a text file of the working tree.", {path}, ReadText},
      {"list_files",
       "Lists one folder of the working tree. Folders end in a slash.",
       {Optional("directory", kText, "By default the project's root")},
       ListFiles},
      {"write_file",
       "Writes a file under the protocol's write_allowed_prefixes, by default .snodo/. Not for "
       "code.",
       {path, Required("content", kText, "All of its text").MayBeBlank()},
       WriteText},
      {"run_tests",
       "Runs some tests in the sandbox, on the working tree as it is now.",
       {Required("test_path", kText, "A file or folder of tests; . for all"),
        Optional("command_type", kText, "The runner; pytest by default")
            .OneOf({"pytest", "npm", "cargo"})},
       RunTests},
  };
}

}  // namespace snodo::mcp
