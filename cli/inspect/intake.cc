#include "cli/inspect/intake.h"

#include <re2/re2.h>

#include "cli/inspect/decision_record.h"
#include "cli/inspect/file_list.h"
#include "common/base/text.h"
#include "common/protocol/load.h"
#include "common/protocol/rules.h"
#include "common/yaml/edit.h"

namespace snodo {
namespace {

// The error says why nothing is to be proposed from it.
absl::StatusOr<DecisionRecord> ReadRecord(const SurveySite& site, const std::string& path) {
  static const RE2 kTemplate(R"((?i)/[\d_-]*((m?adr|decision)[_-])?template(-\w+)*\.md$)");
  if (RE2::PartialMatch(path, kTemplate)) return FailedPrecondition("it is a template");
  ABSL_ASSIGN_OR_RETURN(const std::string text, site.ReadText(path));
  if (!IsUtf8(text)) return InvalidArgument("it is not UTF-8 text; save it so");
  DecisionRecord record = ParseDecisionRecord(text);
  if (record.IsWithdrawn())
    return FailedPrecondition("its status is: ", FirstLine(CollapseSpace(record.status), 100));
  if (record.statements.empty()) return NotFound("it has no Decision section with a statement");
  return record;
}

}  // namespace

absl::StatusOr<Intake> Intake::Propose(const SurveySite& site, const v1::Protocol& protocol,
                                       const std::string& module_id) {
  ABSL_ASSIGN_OR_RETURN(const v1::Module* module, FindModule(protocol, module_id));
  std::set<std::string> existing;
  for (const v1::Validator& validator : protocol.validators()) {
    for (const std::string& criterion : validator.criteria())
      existing.insert(CollapseSpace(criterion));
  }
  Intake intake{.folders = DecisionFoldersOf(site, module)};
  std::set<std::string> seen;
  for (const std::string& folder : intake.folders) {
    if (!IsFolder(site.top / folder)) continue;
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(site.top / folder));
    for (const std::string& name : names) {
      if (!IsMarkdown(name)) continue;
      const std::string path = folder + name;
      const absl::StatusOr<DecisionRecord> record = ReadRecord(site, path);
      if (!record.ok()) {
        intake.skipped_records.emplace_back(path, record.status().message());
        continue;
      }
      for (const auto& [text, section] : record->statements) {
        if (existing.contains(text)) {
          ++intake.skipped_existing;
        } else if (seen.insert(text).second) {
          intake.proposals.push_back({text, path, record->title, section});
        }
      }
    }
  }
  return intake;
}

Json Intake::ToJson(const SurveySite& site, const v1::Protocol& protocol) const {
  const auto proposal_json = [](const Proposal& proposal) {
    return Json{{"criterion", proposal.criterion},
                {"record_path", proposal.record_path},
                {"record_title", proposal.record_title},
                {"record_section", proposal.record_section}};
  };
  const auto skipped_json = [](const auto& skipped) {
    return Json{{"record_path", skipped.first}, {"reason", skipped.second}};
  };
  return {{"project_root", site.root.native()},
          {"protocol_id", protocol.id()},
          {"proposals", JsonArray(proposals, proposal_json)},
          {"skipped_existing", skipped_existing},
          {"skipped_records", JsonArray(skipped_records, skipped_json)},
          {"written", false}};
}

absl::StatusOr<int> ChooseRecipient(const v1::Protocol& protocol, const std::string& validator_id,
                                    const std::string& module_id) {
  ABSL_ASSIGN_OR_RETURN(const v1::Module* module, FindModule(protocol, module_id));
  if (!validator_id.empty() && FindById(protocol.validators(), validator_id) == nullptr) {
    return NotFound("there is no validator `", validator_id, "`; the validators are ",
                    ListIds(protocol.validators()));
  }
  const auto fitness = [&](const v1::Validator& validator) {
    const bool eligible =
        validator_id.empty()
            ? module == nullptr || std::ranges::contains(module->validators(), validator.id())
            : validator.id() == validator_id;
    if (!eligible || !IsJudge(validator)) return 0;
    return validator.id() == "architecture" ? 3 : validator.type() == "architecture" ? 2 : 1;
  };
  const auto best = std::ranges::max_element(protocol.validators(), {}, fitness);
  if (fitness(*best) > 0) return static_cast<int>(best - protocol.validators().begin());
  if (!validator_id.empty())
    return InvalidArgument("`", validator_id,
                           "` runs a command and reads no criteria; name a judge");
  if (module == nullptr)
    return FailedPrecondition("the protocol has no validator that judges by criteria; add one");
  return FailedPrecondition("the module `", module_id,
                            "` has no judge of its own, and any other would hold every task to its "
                            "criteria; add one to its `validators`, or give --validator");
}

absl::StatusOr<std::string> AddCriteria(const ProtocolFile& file, int validator,
                                        const std::vector<std::string>& criteria) {
  ABSL_ASSIGN_OR_RETURN(
      std::string source,
      AppendToYamlList(file.source, {"validators", absl::StrCat(validator), "criteria"}, criteria));

  v1::Protocol expected = file.protocol;
  expected.mutable_validators(validator)->mutable_criteria()->Add(criteria.begin(), criteria.end());
  ABSL_ASSIGN_OR_RETURN(const ProtocolFile edited, ProtocolFile::Parse(source, "the result"));
  if (ProtocolHash(edited.protocol) != ProtocolHash(expected))
    return FailedPrecondition("adding the criteria would change more than them; add them by hand");
  return source;
}

}  // namespace snodo
