#include "common/evidence/checkpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace snodo {
namespace {

constexpr std::string_view kSignatureMark = "\u2014 ";

// A name may hold neither a space nor a plus sign.
std::string Escaped(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (absl::ascii_isgraph(c) && c != '+' && c != '%' && c != '#') {
      text += c;
    } else {
      absl::StrAppendFormat(&text, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return text;
}

}  // namespace

std::string SignNote(std::string_view text, const SignerKey& key) {
  return absl::StrCat(text, "\n", kSignatureMark, key.verifier().name, " ",
                      absl::Base64Escape(key.verifier().Id() + key.Sign(text)), "\n");
}

absl::StatusOr<std::string> OpenNote(std::string_view note, const VerifierKeys& keys) {
  const size_t gap = note.rfind("\n\n");
  if (gap == std::string_view::npos || !note.ends_with('\n'))
    return InvalidArgument("it is not a signed note");
  std::string text(note.substr(0, gap + 1));
  bool is_signed = false;
  for (std::string_view line : absl::StrSplit(note.substr(gap + 2), '\n', absl::SkipEmpty())) {
    const bool marked = absl::ConsumePrefix(&line, kSignatureMark);
    const std::pair<std::string_view, std::string_view> words = absl::StrSplit(line, ' ');
    std::string bytes;
    if (!marked || !absl::Base64Unescape(words.second, &bytes) || bytes.size() <= 4)
      return InvalidArgument("one of its signature lines is malformed");
    for (const VerifierKey& key : keys) {
      if (key.name != words.first || !bytes.starts_with(key.Id())) continue;
      if (!key.Verifies(text, bytes.substr(4))) return InvalidArgument("its signature is wrong");
      is_signed = true;
    }
  }
  if (!is_signed) return InvalidArgument("it is signed by none of the keys");
  return text;
}

std::string OriginOf(std::string_view project_id, std::string_view copy) {
  return absl::StrCat("snodo/", Escaped(project_id), copy.empty() ? "" : "#", Escaped(copy));
}

std::string SignCheckpoint(const TreeHead& tree, const SignerKey& key) {
  return SignNote(absl::StrCat(key.verifier().name, "\n", tree.size, "\n",
                               absl::Base64Escape(tree.root.view()), "\n"),
                  key);
}

absl::StatusOr<TreeHead> OpenCheckpoint(std::string_view note, VerifierKeys keys) {
  std::erase_if(keys, [&](const VerifierKey& key) { return !note.starts_with(key.name + "\n"); });
  ABSL_ASSIGN_OR_RETURN(const std::string text, OpenNote(note, keys));
  const std::vector<std::string_view> lines = absl::StrSplit(text, '\n');
  int64_t size = 0;
  std::string root;
  if (lines.size() >= 4 && absl::SimpleAtoi(lines[1], &size) && size >= 0 &&
      absl::Base64Unescape(lines[2], &root)) {
    if (const std::optional<Hash> hash = Hash::FromBytes(root)) return TreeHead{size, *hash};
  }
  return InvalidArgument("its text is not a checkpoint");
}

}  // namespace snodo
