#include "common/protocol/check.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <set>

#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "common/protocol/roles.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

class Checker {
 public:
  Checker(const v1::Protocol& protocol, const Positions& positions, Findings& findings)
      : protocol_(protocol), positions_(positions), findings_(findings) {
    for (const v1::Validator& validator : protocol.validators()) {
      validators_.emplace(validator.id(), &validator);
    }
  }

  void Run() {
    RequireUnique(protocol_.modes(), "mode", "");
    RequireUnique(protocol_.validators(), "validator", "");
    RequireUnique(protocol_.roles(), "role", "WF2");
    RequireUnique(protocol_.modules(), "module", "modules");
    CheckTools();
    CheckReferences();
    CheckPolicy();
    CheckConstraintIds();
    CheckModuleOverlap();
  }

 private:
  template <typename... Parts>
  void Error(const char* check, const void* part, const Parts&... message) {
    findings_.Error(positions_.Of(part), absl::StrCat(message...), check);
  }
  template <typename... Parts>
  void Warn(const char* check, const void* part, const Parts&... message) {
    findings_.Warn(positions_.Of(part), absl::StrCat(message...), check);
  }

  template <typename Items>
  void RequireUnique(const Items& items, const char* noun, const char* check) {
    std::set<std::string> seen;
    RequireUnique(items, noun, check, seen);
  }
  template <typename Items>
  void RequireUnique(const Items& items, const char* noun, const char* check,
                     std::set<std::string>& seen) {
    for (const auto& item : items) {
      if (!item.id().empty() && !seen.insert(item.id()).second) {
        Error(check, &item, "the ", noun, " id `", item.id(), "` is used twice; rename one");
      }
    }
  }

  void CheckTools() {
    const std::set<std::string> exclusive(protocol_.exclusive_tools().begin(),
                                          protocol_.exclusive_tools().end());
    std::map<std::string, const v1::Mode*> holders;
    for (const v1::Mode& mode : protocol_.modes()) {
      for (const std::string& tool : mode.tools()) {
        if (!IsLogicalTool(tool)) {
          Warn("tools", &tool, "mode `", mode.id(), "` lists the unknown tool `", tool,
               "`, which grants nothing");
        }
        const v1::Mode* holder = holders.emplace(tool, &mode).first->second;
        if (holder != &mode && exclusive.contains(tool)) {
          Error("WF1", &tool, "only one mode may hold `", tool, "`, and both `", holder->id(),
                "` and `", mode.id(), "` do; remove it from one");
        }
      }
    }
  }

  // Returns whether any of them runs before execution.
  template <typename Owner>
  bool CheckValidatorsOf(const Owner& owner, const char* noun, const char* check) {
    bool pre_execute = false;
    for (const std::string& id : owner.validators()) {
      const auto found = validators_.find(id);
      if (found == validators_.end()) {
        Error(check, &id, noun, " `", owner.id(), "` names the validator `", id,
              "`, which is not declared under `validators`");
      } else if (found->second->phase() == v1::PHASE_PRE_EXECUTE) {
        pre_execute = true;
      }
    }
    return pre_execute;
  }

  void CheckReferences() {
    for (const v1::Mode& mode : protocol_.modes()) {
      if (!CheckValidatorsOf(mode, "mode", "WF3") &&
          std::ranges::contains(mode.tools(), "dispatch")) {
        Error("WF3", &mode, "mode `", mode.id(),
              "` holds `dispatch`, so it must list a `pre_execute` validator");
      }
    }
    for (const v1::Module& module : protocol_.modules())
      CheckValidatorsOf(module, "module", "modules");
    const std::string& initial = protocol_.initial_mode();
    if (!initial.empty() && FindById(protocol_.modes(), initial) == nullptr) {
      Error("WF3", &initial, "`initial_mode` is `", initial, "`, but the modes are ",
            ListIds(protocol_.modes()));
    }
  }

  void CheckPolicy() {
    const int count = protocol_.validators_size();
    std::vector<const v1::Validator*> quality;
    int post_execute = 0;
    for (const v1::Validator& validator : protocol_.validators()) {
      if (KindOf(validator) == ValidatorKind::kQuality) quality.push_back(&validator);
      if (validator.phase() == v1::PHASE_POST_EXECUTE) ++post_execute;
    }
    const v1::Policy policy = protocol_.policy();
    if (policy == v1::POLICY_UNANIMOUS && count == 0) {
      Error("WF4", &protocol_, "the policy `unanimous` needs a validator");
    } else if (policy == v1::POLICY_MAJORITY && count < 2) {
      Error("WF4", &protocol_, "the policy `majority` needs at least 2 validators");
    } else if (policy == v1::POLICY_QUORUM && count < 3) {
      Warn("WF4", &protocol_, "the policy `quorum` means little with fewer than 3 validators");
    } else if (policy == v1::POLICY_UNANIMOUS && post_execute == 1) {
      Warn("WF4", &protocol_, "under `unanimous`, the only `post_execute` validator decides alone");
    }
    if (policy != v1::POLICY_UNANIMOUS && quality.size() == 1 &&
        (quality[0]->severity_cap() == v1::SEVERITY_PASS ||
         quality[0]->severity_cap() == v1::SEVERITY_WARN)) {
      Warn("WF4", quality[0], "`", quality[0]->id(),
           "` is capped, so failing tests can be outvoted");
    }
  }

  void CheckConstraintIds() {
    std::set<std::string> seen;
    const auto check = [&](const auto& constraints) {
      RequireUnique(constraints, "constraint", "WF5", seen);
    };
    check(protocol_.global_constraints());
    for (const v1::Mode& mode : protocol_.modes()) check(mode.constraints());
    for (const v1::Validator& validator : protocol_.validators()) check(validator.constraints());
  }

  // Compares each path with those whose fixed beginning is a prefix of its own.
  void CheckModuleOverlap() {
    std::multimap<std::string, std::pair<const v1::Module*, const std::string*>> paths;
    const auto fixed = [](const std::string& path) {
      return path.substr(0, path.find_first_of("*?["));
    };
    for (const v1::Module& module : protocol_.modules()) {
      for (const std::string& path : module.paths())
        paths.emplace(fixed(path), std::pair(&module, &path));
    }
    std::set<const v1::Module*> reported;
    for (const auto& [start, outer] : paths) {
      for (auto inner = paths.lower_bound(start);
           inner != paths.end() && inner->first.starts_with(start) &&
           !reported.contains(outer.first);
           ++inner) {
        const auto& [module, path] = inner->second;
        if (module != outer.first && PathEntryCovers(*outer.second, *path)) {
          reported.insert(outer.first);
          Warn("modules", path, "the modules `", outer.first->id(), "` and `", module->id(),
               "` overlap at `", *path, "`");
        }
      }
    }
  }

  const v1::Protocol& protocol_;
  const Positions& positions_;
  Findings& findings_;
  std::map<std::string, const v1::Validator*> validators_;
};

}  // namespace

void CheckProtocol(const v1::Protocol& protocol, const Positions& positions, Findings& findings) {
  Checker(protocol, positions, findings).Run();
}

}  // namespace snodo
