#include "common/protocol/secrets.h"

#include <re2/re2.h>

namespace snodo {

const std::vector<SecretScanner::Pattern>& SecretScanner::Defaults() {
  static const std::vector<Pattern> kDefaults = {
      {"aws_access_key", std::make_shared<RE2>("AKIA[0-9A-Z]{16}")},
      {"generic_api_key",
       std::make_shared<RE2>(R"((?i)(api|secret)[_-]?key\s*[:=]\s*['"]?[\w-]{20,})")},
      {"password_assignment",
       std::make_shared<RE2>(R"((?i)password\s*[:=]\s*['"][^'"\n]{4,}['"])")},
      {"pem_header", std::make_shared<RE2>("-----BEGIN (RSA |EC )?PRIVATE KEY-----")},
  };
  return kDefaults;
}

SecretScanner::SecretScanner(const v1::Constraint& constraint) {
  if (constraint.patterns().empty()) patterns_ = Defaults();
  Add(constraint);
}

SecretScanner::SecretScanner(const v1::Rules& rules) : patterns_(Defaults()) {
  for (const v1::Constraint& constraint : rules.constraints()) Add(constraint);
}

void SecretScanner::Add(const v1::Constraint& constraint) {
  for (const v1::SecretPattern& pattern : constraint.patterns()) {
    patterns_.push_back({pattern.name(), std::make_shared<RE2>(pattern.regex(), RE2::Quiet)});
  }
}

std::vector<std::string_view> SecretScanner::Find(std::string_view line) const {
  std::vector<std::string_view> names;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.regex->ok() || RE2::PartialMatch(line, *pattern.regex))
      names.push_back(pattern.name);
  }
  return names;
}

std::string SecretScanner::Mask(std::string text) const {
  // The pattern finds only a private key's first line; the secret is in the lines after it.
  static const RE2 kPrivateKey(R"(-----BEGIN [A-Z ]*PRIVATE KEY-----(\s*\+?[A-Za-z0-9+/=]{16,})*)");
  RE2::GlobalReplace(&text, kPrivateKey, "[masked]");
  for (const Pattern& pattern : patterns_) RE2::GlobalReplace(&text, *pattern.regex, "[masked]");
  return text;
}

}  // namespace snodo
