#include "common/protocol/compare.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/text_format.h>
#include <re2/re2.h>

#include <map>
#include <set>

#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// `place` names things by id, for people; `kind` leaves the ids out, for the rules below.
struct Where {
  Where Field(std::string_view name) const {
    const char* dot = kind.empty() ? "" : ".";
    return {absl::StrCat(place, dot, name), absl::StrCat(kind, dot, name)};
  }
  std::string place;
  std::string kind;
};

bool Is(const Where& where, const char* pattern) { return RE2::FullMatch(where.kind, pattern); }

bool IsDescriptive(const Where& where) {
  return Is(
      where,
      R"((.*\.)?(name|description)|version|id|template_name|roles\.responsibilities|modes\.(transitions|concurrency)|queue\..*|execution\.(branch_prefix|branch_ttl_days))");
}

std::string Scalar(const Message& message, const FieldDescriptor& field, int index) {
  const auto& reflection = *message.GetReflection();
  if (index < 0 && field.has_presence() && !reflection.HasField(message, &field)) return "(unset)";
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING)
    return index < 0 ? reflection.GetString(message, &field)
                     : reflection.GetRepeatedString(message, &field, index);
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_ENUM)
    return EnumWords(*field.enum_type()).at(reflection.GetEnumValue(message, &field));
  std::string text;
  google::protobuf::TextFormat::PrintFieldValueToString(message, &field, index, &text);
  return text;
}

// By id, or else by all that they hold. Null for a scalar.
std::map<std::string, const Message*> Items(const Message& message, const FieldDescriptor& field) {
  std::map<std::string, const Message*> items;
  const auto& reflection = *message.GetReflection();
  const FieldDescriptor* id =
      field.message_type() != nullptr ? field.message_type()->FindFieldByName("id") : nullptr;
  for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
    const Message* item =
        id != nullptr ? &reflection.GetRepeatedMessage(message, &field, i) : nullptr;
    items.emplace(item != nullptr ? Scalar(*item, *id, -1) : Scalar(message, field, i), item);
  }
  return items;
}

class Comparison {
 public:
  Comparison(const v1::Protocol& before, const v1::Protocol& after)
      : before_(before), after_(after) {
    Compare(before, after, {});
  }

  std::vector<ProtocolChange> changes;

 private:
  void Compare(const Message& before, const Message& after, const Where& where) {
    const auto& reflection = *before.GetReflection();
    for (int i = 0; i < before.GetDescriptor()->field_count(); ++i) {
      const FieldDescriptor& field = *before.GetDescriptor()->field(i);
      const Where inner = where.Field(field.name());
      if (field.is_repeated()) {
        CompareLists(Items(before, field), Items(after, field), inner);
      } else if (field.message_type() != nullptr) {
        Compare(reflection.GetMessage(before, &field), reflection.GetMessage(after, &field), inner);
      } else if (const std::string from = Scalar(before, field, -1), to = Scalar(after, field, -1);
                 from != to) {
        Note(inner, absl::StrCat(Show(from), " becomes ", Show(to)),
             ChangeTightens(inner, from, to));
      }
    }
  }

  void CompareLists(const std::map<std::string, const Message*>& before,
                    const std::map<std::string, const Message*>& after, const Where& where) {
    for (const auto& [name, item] : before) {
      const auto found = after.find(name);
      if (found == after.end()) {
        const bool narrows =
            Is(where,
               R"(modes|modules|modes\.tools|write_allowed_prefixes|.*\.scope_paths|modules\.paths)") &&
            !(after.empty() && Is(where, ".*paths"));
        Note(where, "removed " + Show(name), narrows);
      } else if (item != nullptr) {
        Compare(*item, *found->second, {absl::StrCat(where.place, "[", name, "]"), where.kind});
      }
    }
    for (const auto& [name, item] : after) {
      if (before.contains(name)) continue;
      // Under another policy, one more pass can outvote a warning.
      const bool adds_judge =
          Is(where, R"((modes|modules)\.validators)") && after_.policy() == v1::POLICY_UNANIMOUS;
      Note(
          where, "added " + Show(name),
          adds_judge ||
              Is(where,
                 R"(validators|protected_paths|exclusive_tools|(global_|.*\.)constraints|validators\.criteria)"));
    }
  }

  bool ChangeTightens(const Where& where, const std::string& from, const std::string& to) const {
    const v1::Execution& was = before_.execution();
    const v1::Execution& now = after_.execution();
    const v1::Fraction& from_quorum = before_.quorum_threshold();
    const v1::Fraction& to_quorum = after_.quorum_threshold();
    if (Is(where, "policy")) return to == "unanimous";
    if (double old_limit = 0, limit = 0; Is(where, R"(execution\.budget\..*)") &&
                                         absl::SimpleAtod(from, &old_limit) &&
                                         absl::SimpleAtod(to, &limit))
      return limit > 0 && (old_limit == 0 || limit < old_limit);
    if (Is(where, R"(.*\.(severity|on_failure))")) return to == "blocker";
    if (Is(where, R"(validators\.severity_cap)")) return to.empty();
    if (Is(where, R"(execution\.approvals)")) return now.approvals() > was.approvals();
    if (Is(where, R"(execution\.max_retries)")) return now.max_retries() < was.max_retries();
    return Is(where, R"(quorum_threshold\..*)") &&
           to_quorum.numerator() * from_quorum.denominator() >=
               from_quorum.numerator() * to_quorum.denominator();
  }

  static std::string Show(const std::string& value) {
    return value.empty()
               ? "(unset)"
               : std::string(Head(
                     absl::StrJoin(
                         absl::StrSplit(value, absl::ByAsciiWhitespace(), absl::SkipEmpty()), " "),
                     2000));
  }

  void Note(const Where& where, const std::string& what, bool tightens) {
    changes.push_back({absl::StrCat(where.place, ": ", what), !tightens && !IsDescriptive(where)});
  }

  const v1::Protocol& before_;
  const v1::Protocol& after_;
};

}  // namespace

std::vector<ProtocolChange> CompareProtocols(const v1::Protocol& before,
                                             const v1::Protocol& after) {
  return Comparison(before, after).changes;
}

}  // namespace snodo
