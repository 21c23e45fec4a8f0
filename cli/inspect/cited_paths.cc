#include "cli/inspect/cited_paths.h"

#include <re2/re2.h>

namespace snodo {

std::set<std::string> CitedPaths(std::string prose,
                                 const std::function<bool(const std::string&)>& is_folder) {
  static const RE2 kAddress(R"(\w+://\S+|\b[\w.-]+\.(com|org|net|io|dev)/\S*)");
  static const RE2 kWord(R"(([^\s`'"“”‘’()\[\],;:#!?]+))");
  static const RE2 kDecoration(R"(^\./|\.+$)");
  static const RE2 kRelative(R"((\.?[\w@][\w.@+-]*)(/[\w.@+*-]+)*/?)");
  static const RE2 kPattern(R"(NNN|XXX|\.\.)");
  static const RE2 kDocument(R"([^/]+\.(md|rst|txt|ya?ml|toml|json))");
  static const RE2 kFileOrFolder(R"([^A-Z/]+/(.*\.[A-Za-z]\w*|.*/)?)");
  RE2::GlobalReplace(&prose, kAddress, " ");
  std::set<std::string> paths;
  std::string_view rest = prose;
  for (std::string word, first; RE2::FindAndConsume(&rest, kWord, &word);) {
    RE2::GlobalReplace(&word, kDecoration, "");
    if (!RE2::FullMatch(word, kRelative, &first) || RE2::PartialMatch(word, kPattern)) continue;
    if (RE2::FullMatch(word, kDocument) || RE2::FullMatch(word, kFileOrFolder) ||
        (word != first && is_folder(first))) {
      if (word.ends_with('/')) word.pop_back();
      paths.insert(word);
    }
  }
  return paths;
}

}  // namespace snodo
