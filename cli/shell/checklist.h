// The findings of a `doctor` command, as a table or as JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/shell/command.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {

class Checklist {
 public:
  // `status` is `ok`, `warn` or `fail`.
  void Note(const std::string& subject, const std::string& status, const std::string& detail) {
    failures_ += status == "fail" ? 1 : 0;
    checks_.push_back({{"check", subject}, {"status", status}, {"detail", detail}});
    rows_.push_back({subject, status, detail});
  }

  bool Check(const std::string& subject, const absl::Status& status, const std::string& if_ok) {
    Note(subject, status.ok() ? "ok" : "fail", status.ok() ? if_ok : std::string(status.message()));
    return status.ok();
  }

  // Prints them, and returns the exit code.
  int Report(const Args& args) const {
    Json fields = {{"checks", checks_}};
    if (failures_ > 0) fields["error"] = Count(failures_, "check") + " failed";
    return args.Show(fields, Table(rows_, ""), failures_ > 0 ? 1 : 0);
  }

 private:
  Json checks_ = Json::array();
  std::vector<std::vector<std::string>> rows_ = {{"CHECK", "RESULT", "DETAIL"}};
  int failures_ = 0;
};

}  // namespace snodo
