#include "worker/coders/invocation.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "worker/sandbox/sandbox.h"

namespace snodo {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;
using Placeholders = std::map<std::string, std::string>;

constexpr const char* kPromptFile = ".snodo-task.md";
// The kernel takes 128 KiB for one argument.
constexpr size_t kArgumentBytes = 120 * limits::kKiB;

// The prompt is put in by the shell, so that the script itself stays short.
std::string CommandLine(const std::string& program, const Texts& arguments,
                        const Placeholders& placeholders) {
  std::string line = ShellQuote(program);
  for (const std::string& argument : arguments) {
    std::string_view separator = " ";
    for (const std::string_view part : absl::StrSplit(argument, "{prompt}")) {
      absl::StrAppend(&line, separator, ShellQuote(absl::StrReplaceAll(part, placeholders)));
      separator = "\"$snodo_prompt\"";
    }
  }
  return line;
}

std::pair<std::string, std::string> Expand(std::string_view entry,
                                           const Placeholders& placeholders) {
  const std::pair<std::string, std::string_view> pair =
      absl::StrSplit(entry, absl::MaxSplits('=', 1));
  return {pair.first, absl::StrReplaceAll(pair.second, placeholders)};
}

std::string Variables(const v1::ExternalCoder& coder, const Placeholders& placeholders) {
  // The coder's own servers, and the gateway, are on the sandbox's loopback.
  std::string script = "export no_proxy=127.0.0.1,localhost,::1 NO_PROXY=127.0.0.1,localhost,::1\n";
  for (const std::string& entry : coder.environment()) {
    const auto [name, value] = Expand(entry, placeholders);
    absl::StrAppend(&script, "export ", ShellQuote(absl::StrCat(name, "=", value)), "\n");
  }
  return script;
}

std::string StartServer(const v1::ExternalCoder& coder, const Placeholders& placeholders) {
  return absl::StrCat(CommandLine(coder.program(), coder.server_arguments(), placeholders),
                      " >/tmp/snodo-server.log 2>&1 </dev/null &\n"
                      "until grep -qsF -- ",
                      ShellQuote(coder.server_ready()),
                      " /tmp/snodo-server.log; do\n"
                      "  kill -0 $! 2>/dev/null || { cat /tmp/snodo-server.log; exit 1; }\n"
                      "  sleep 0.05\n"
                      "done\n");
}

}  // namespace

std::string IdentifyScript(const v1::ExternalCoder& coder) {
  return absl::StrCat(
      "command -v -- ", ShellQuote(coder.program()), " || exit 127\n",
      coder.version_arguments().empty()
          ? ""
          : CommandLine(coder.program(), coder.version_arguments(), {}) + " 2>/dev/null\n",
      "exit 0\n");
}

Invocation DescribeInvocation(const v1::CodeWork& work, const Path& folder,
                              const std::string& prompt) {
  const v1::ExternalCoder& coder = work.external();
  const std::string prompt_file = Path(kSandboxHome) / kPromptFile;
  Placeholders placeholders = {{"{model}", coder.model()},
                               {"{folder}", folder},
                               {"{prompt_file}", prompt_file},
                               {"{timeout}", absl::StrCat(work.timeout_seconds())}};
  if (!work.model().endpoints().empty()) {
    placeholders.insert({{"{base_url}", "http://" + ProxyAuthority()},
                         {"{key}", "snodo-gateway"},
                         {"{format}", Word(work.model().endpoints(0).wire_format())},
                         {"{max_tokens}", absl::StrCat(work.model().max_tokens())}});
  }
  Invocation invocation{
      .script = Variables(coder, placeholders), .input = prompt, .files = {{kPromptFile, prompt}}};
  for (const std::string& entry : coder.files()) {
    auto [path, contents] = Expand(entry, placeholders);
    invocation.files[path] = std::move(contents);
  }
  if (std::ranges::any_of(coder.arguments(), [](const std::string& word) {
        return absl::StrContains(word, "{prompt}");
      })) {
    invocation.script += "snodo_prompt=$(cat)\n";
    if (prompt.size() > kArgumentBytes)
      invocation.input =
          absl::StrCat("Your task is in ", prompt_file, ". Read all of it, and do it.");
  }
  if (!coder.server_arguments().empty()) invocation.script += StartServer(coder, placeholders);
  absl::StrAppend(&invocation.script, CommandLine(coder.program(), coder.arguments(), placeholders),
                  "\nsnodo_status=$?\n");
  if (!coder.closing_arguments().empty())
    absl::StrAppend(&invocation.script,
                    CommandLine(coder.program(), coder.closing_arguments(), placeholders),
                    " </dev/null\n");
  invocation.script += "exit $snodo_status\n";
  return invocation;
}

}  // namespace snodo
