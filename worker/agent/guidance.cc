#include "worker/agent/guidance.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "common/yaml/reader.h"
#include "worker/agent/reading.h"

namespace snodo {
namespace {

constexpr size_t kWarnAboveBytes = 50'000;
constexpr size_t kDescriptionBytes = 1024;

// Skills are also written for agents whose tools have other names.
std::vector<std::string> OurTools(const std::string& name) {
  static const auto* const kOthers = new std::map<std::string, std::vector<std::string>>{
      {"bash", {"shell"}},
      {"file_read", {"read_file", "list_files", "search", "semantic_search"}},
      {"read", {"read_file"}},
      {"file_write", {"write_file", "edit_file"}},
      {"write", {"write_file"}},
      {"file_edit", {"edit_file"}},
      {"edit", {"edit_file"}},
      {"grep", {"search"}},
      {"glob", {"list_files"}}};
  const auto found = kOthers->find(absl::AsciiStrToLower(name));
  return found == kOthers->end() ? std::vector<std::string>{name} : found->second;
}

std::optional<std::vector<std::string>> ReadAllowedTools(MapReader& front) {
  const char* key = front.Get("allowed-tools") ? "allowed-tools" : "allowed_tools";
  const YamlPtr node = front.Get(key);
  if (!node) return std::nullopt;
  std::vector<std::string> names =
      absl::StrSplit(node->text, absl::ByAnyChar(", "), absl::SkipEmpty());
  if (node->kind != YamlNode::Kind::kScalar) names = front.TextList(key);
  std::vector<std::string> tools;
  for (const std::string& name : names)
    std::ranges::copy(OurTools(name), std::back_inserter(tools));
  return tools;
}

class Reader {
 public:
  // `shown` is how the source's paths begin, for people.
  void AddFile(const GuidanceSource& source, const std::string& shown, const std::string& path) {
    const std::string text = Read(source, shown, path);
    if (text.empty()) return;
    guidance_.files.push_back(PrintablePath(shown + path));
    absl::StrAppend(&guidance_.prompt, "\n# Context: ", guidance_.files.back(), "\n\n", text, "\n");
  }

  void AddSkills(const GuidanceSource& source, const std::string& shown,
                 const std::string& folder) {
    for (const std::string& name : source.list(folder)) {
      const std::string path = absl::StrCat(folder, "/", name, "/SKILL.md");
      if (const std::string text = Read(source, shown, path); !text.empty())
        AddSkill(ToUtf8(name), PrintablePath(shown + path), text);
    }
  }

  Guidance Finish(SkillsBy by) && {
    if (guidance_.prompt.size() > kWarnAboveBytes) {
      guidance_.warnings.push_back(absl::StrCat(
          "the context files hold ", guidance_.prompt.size() / 1000,
          " KB, over 50 KB, and go with every call; move what is seldom needed into skills"));
    }
    const bool by_tool = by == SkillsBy::kTool;
    if (!guidance_.skills.empty())
      absl::StrAppend(&guidance_.prompt, "\n# Skills\n\nWhen one fits the work, read it ",
                      by_tool ? "with `load_skill` " : "", "first.\n\n");
    for (const auto& [name, skill] : guidance_.skills)
      absl::StrAppend(&guidance_.prompt, "- ", by_tool ? name : skill.path, ": ", skill.description,
                      "\n");
    return std::move(guidance_);
  }

 private:
  std::string Read(const GuidanceSource& source, const std::string& shown,
                   const std::string& path) {
    const absl::StatusOr<std::string> bytes = source.read(path);
    if (absl::IsNotFound(bytes.status())) return "";
    const std::optional<std::string> text = bytes.ok() ? DecodeText(*bytes) : std::nullopt;
    if (text && text->size() <= kGuidanceFileBytes)
      return absl::StrReplaceAll(ToUtf8(CleanText(*text)), {{"\r", "\n"}});
    guidance_.warnings.push_back(absl::StrCat(PrintablePath(shown + path), " is left out: ",
                                              !bytes.ok() ? bytes.status().message()
                                              : text      ? "it is over 1 MiB"
                                                          : "it is not text"));
    return "";
  }

  void AddSkill(const std::string& folder_name, const std::string& shown, std::string_view text) {
    // The opening mark stays, so that findings have the file's own line numbers.
    static const RE2 kFrontMatter(R"((?s)(---[ \t]*\n.*?)(?m:^)---[ \t]*(?:\n|$))");
    std::string yaml;
    Findings findings;
    if (!RE2::Consume(&text, kFrontMatter, &yaml) && text.starts_with("---"))
      findings.Error({}, "the front matter has no closing `---`");
    MapReader front(ParseYaml(yaml, findings), "the skill's front matter", findings);
    const std::string name = FirstLine(front.Text("name").value_or(folder_name), 64);
    const std::string description =
        CleanText(front.Text("description").value_or(FirstLine(text, 200)));
    Skill skill{absl::StrReplaceAll(Head(description, kDescriptionBytes), {{"\n", " "}}),
                ReadAllowedTools(front), front.Text("model").value_or(""), CleanText(text), shown};
    front.ReportUnknownKeys(MapReader::Unknown::kAllowed);
    if (findings.has_errors()) {
      guidance_.warnings.push_back("a skill is left out: " + CleanText(findings.Format(shown)));
    } else {
      guidance_.skills[name] = std::move(skill);
    }
  }

  Guidance guidance_;
};

}  // namespace

GuidanceSource CommittedGuidance(const Repository& repository, const std::string& tree) {
  const auto read = [&repository, tree](std::string path) -> absl::StatusOr<std::string> {
    ABSL_ASSIGN_OR_RETURN(const TreeEntry entry, repository.Find(tree, path));
    if (entry.is_link()) {
      ABSL_ASSIGN_OR_RETURN(const std::string target, repository.ReadBlob(entry.id));
      ABSL_ASSIGN_OR_RETURN(path, RepositoryPath((Path(path).parent_path() / target).native()));
    }
    return ReadFromTree(repository, tree, path);
  };
  const auto list = [&repository, tree](const std::string& folder) {
    std::vector<std::string> names;
    const TreeEntry found = repository.Find(tree, folder).value_or(TreeEntry());
    if (!found.is_tree()) return names;
    for (const TreeEntry& entry : repository.ReadTree(found.id).value_or(std::vector<TreeEntry>()))
      names.push_back(entry.name);
    return names;
  };
  return {read, list};
}

Guidance ReadGuidance(const GuidanceSource* personal, const GuidanceSource& project,
                      const std::string& subdirectory, SkillsBy by) {
  std::vector<std::string> folders = {""};
  for (const std::string_view name : absl::StrSplit(subdirectory, '/', absl::SkipEmpty()))
    folders.push_back(JoinPath(folders.back(), name));
  Reader reader;
  for (const char* name : {"AGENTS.md", "SNO.md"}) {
    if (personal != nullptr) reader.AddFile(*personal, "~/.sno/", name);
    for (const std::string& folder : folders) reader.AddFile(project, "", JoinPath(folder, name));
  }
  if (personal != nullptr) reader.AddSkills(*personal, "~/.sno/", "skills");
  for (const std::string& folder : folders)
    reader.AddSkills(project, "", JoinPath(folder, ".sno/skills"));
  return std::move(reader).Finish(by);
}

Tool SkillTool(const Guidance& guidance, std::function<absl::Status(const Skill&)> on_load) {
  return {MakeToolSpec("load_skill", "Read the instructions of one of the listed skills.",
                       {{"name", "string", "As listed"}}),
          [&guidance,
           on_load = std::move(on_load)](const Json& arguments) -> absl::StatusOr<std::string> {
            const auto found = guidance.skills.find(TextMember(arguments, "name"));
            if (found == guidance.skills.end())
              return NotFound("there is no such skill; use a listed name");
            if (on_load) ABSL_RETURN_IF_ERROR(on_load(found->second));
            return absl::StrCat("# Skill: ", found->first, "\n\n", found->second.body);
          }};
}

}  // namespace snodo
