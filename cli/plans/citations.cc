#include "cli/plans/citations.h"

#include <re2/re2.h>

#include "common/base/text.h"

namespace snodo {
namespace {

bool IsCitation(std::string_view token) {
  static const RE2 kPath(
      R"([\w@][\w.@+-]*(/[\w.@+-]+)*/([\w.@+-]*\.[A-Za-z]\w*|[\w.@+-]+/[\w.@+-]*))");
  static const RE2 kExempt(
      R"(^(tests|scripts|docker|docs/(decisions|specs|architecture))/|/\.|^[\d/.-]*$|^[\w.-]+\.(com|org|net|io|dev)/)");
  return RE2::FullMatch(token, kPath) && !RE2::PartialMatch(token, kExempt);
}

bool IsUnfinished(const v1::PlanEntry& task) { return task.status() != v1::PLAN_STATUS_COMPLETED; }

}  // namespace

Citations ReadCitations(std::string_view spec) {
  static const RE2 kQuoted(R"("[^"]*"|“[^”]*”|(^|\s)'[^']*'|\w+://\S+)");
  static const RE2 kCreates(R"((?i)\bcreat(e[sd]?|ing)\b|\bnew file)");
  static const RE2 kToken(R"(([^\s`()\[\],;:#]+))");
  static const RE2 kDecoration(R"(^\*\*|\*\*[.!?]*$|[.!?]+$)");
  Citations citations;
  std::string fence;
  for (std::string_view line :
       absl::StrSplit(absl::StripPrefix(spec, "\xEF\xBB\xBF"), absl::ByAnyChar("\r\n"))) {
    line = absl::StripLeadingAsciiWhitespace(line);
    const bool marks = fence.empty() ? line.starts_with("```") || line.starts_with("~~~")
                                     : line.starts_with(fence);
    if (marks) fence = fence.empty() ? line.substr(0, line.find_first_not_of(line[0])) : "";
    if (marks || !fence.empty() || line.starts_with('>')) continue;
    std::string prose(line);
    RE2::GlobalReplace(&prose, kQuoted, " ");
    const bool creates = RE2::PartialMatch(prose, kCreates);
    std::string_view rest = prose;
    for (std::string token; RE2::FindAndConsume(&rest, kToken, &token);) {
      RE2::GlobalReplace(&token, kDecoration, "");
      if (!IsCitation(token)) continue;
      if (token.ends_with('/')) token.pop_back();
      if (creates) citations.created.insert(token);
      citations.cited.insert(std::move(token));
    }
  }
  return citations;
}

Citations ReadCitations(const PlanFiles& plan) {
  Citations all;
  for (const v1::PlanEntry& task : plan.tasks) {
    if (!IsUnfinished(task)) continue;
    Citations own = ReadCitations(task.spec());
    all.cited.merge(own.cited);
    all.created.merge(own.created);
  }
  return all;
}

bool IsAmong(const std::string& path, const std::set<std::string>& created) {
  const auto inside = created.lower_bound(path + "/");
  return created.contains(path) || (inside != created.end() && inside->starts_with(path + "/"));
}

void VerifyCitations(PlanFiles& plan, const std::function<bool(const std::string&)>& exists) {
  std::vector<const v1::PlanEntry*> tasks;
  tasks.reserve(plan.tasks.size());
  for (const v1::PlanEntry& task : plan.tasks) tasks.push_back(&task);
  std::ranges::stable_sort(tasks, {}, &v1::PlanEntry::wave);
  std::set<std::string> created;
  std::map<std::pair<int, std::string>, std::vector<std::string>> named_by;
  for (const v1::PlanEntry* task : tasks) {
    Citations own = ReadCitations(task->spec());
    created.merge(own.created);
    if (!IsUnfinished(*task)) continue;
    for (const std::string& path : own.cited) {
      if (!IsAmong(path, created) && !exists(path))
        plan.errors.push_back(
            absl::StrCat("Missing referenced path in spec ", task->key(), ": ", path));
      if (Path(path).has_extension()) named_by[{task->wave(), path}].push_back(task->key());
    }
  }
  for (const auto& [place, ids] : named_by) {
    if (ids.size() > 1)
      plan.warnings.push_back(absl::StrCat("Possible same-wave file overlap in wave ", place.first,
                                           ": ", place.second, " (", ListPaths(ids), ")"));
  }
}

}  // namespace snodo
