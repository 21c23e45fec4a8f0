#include "cli/flow/sarif.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <set>

#include "common/base/file.h"
#include "common/base/installation.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

std::string UriOf(const std::string& path) {
  std::string uri;
  for (const char c : path) {
    const bool plain = absl::ascii_isalnum(c) || absl::StrContains("/-._~", c);
    uri += plain ? std::string(1, c) : absl::StrFormat("%%%02X", static_cast<unsigned char>(c));
  }
  return uri;
}

// In a message, braces would be placeholders and `[text](target)` a link.
Json MessageOf(std::string_view text) {
  return {{"text", absl::StrReplaceAll(text, {{"{", "{{"}, {"}", "}}"}, {"](", "] ("}})}};
}

class SarifFindings {
 public:
  void Add(const std::string& rule, v1::Severity severity, std::string_view text,
           const std::string& path, int line = 1) {
    if (seen_.insert(rule).second) rules_.push_back({{"id", rule}});
    const Json place = {{"artifactLocation", {{"uri", UriOf(path)}}},
                        {"region", {{"startLine", std::max(line, 1)}}}};
    results_.push_back({{"ruleId", rule},
                        {"level", severity == v1::SEVERITY_BLOCKER ? "error" : "warning"},
                        {"message", MessageOf(text.empty() ? Word(severity) : text)},
                        {"locations", Json::array({Json{{"physicalLocation", place}}})}});
  }

  void Add(const v1::Violation& violation, const std::string& protocol) {
    const std::string& rule = violation.constraint_id();
    for (const v1::SecretFinding& secret : violation.secrets()) {
      Add(rule, violation.severity(), "Looks like a secret: " + secret.pattern(), secret.path(),
          secret.line());
    }
    const bool scope = violation.predicate() == v1::PREDICATE_FILES_IN_SCOPE;
    for (const std::string& path : violation.paths()) {
      Add(rule, violation.severity(), (scope ? "Out of scope: " : "Missing test: ") + path,
          scope ? path : protocol);
    }
  }

  Json Run(bool concluded) const {
    return {{"tool", {{"driver", {{"name", "snodo"}, {"version", Version()}, {"rules", rules_}}}}},
            {"invocations", Json::array({Json{{"executionSuccessful", concluded}}})},
            {"results", results_}};
  }

 private:
  std::set<std::string> seen_;
  Json rules_ = Json::array();
  Json results_ = Json::array();
};

}  // namespace

Json SarifOf(const v1::Task& task) {
  const std::string protocol = Path(task.checkout().subdirectory()) / ".snodo/protocol.yml";
  SarifFindings findings;
  for (const std::string& path : task.change().protected_paths())
    findings.Add("protected_paths", v1::SEVERITY_BLOCKER, "This path is protected", path);
  for (const v1::Violation& violation : task.change().violations())
    findings.Add(violation, protocol);
  for (const v1::Verdict& verdict : CurrentRound(task).verdicts()) {
    if (verdict.severity() > v1::SEVERITY_PASS)
      findings.Add(verdict.validator_id(), verdict.severity(), verdict.justification(), protocol);
  }
  const std::string status = StatusWord(task);
  const bool concluded = status == "validated" || status == "blocker" || status == "escalate";
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({findings.Run(concluded)})}};
}

}  // namespace snodo
