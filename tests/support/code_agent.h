// The fixture for `snodo code`: a committed repository, and a scripted model that it is aimed at.
#pragma once

#include <memory>

#include "tests/support/tmux.h"
#include "tests/support/user_project.h"

namespace snodo::test {

class CodeAgent : public EndToEnd {
 protected:
  CodeAgent();

  // The agent's next calls get these answers in order, and later ones "Done.".
  void Script(std::vector<ModelAnswer> answers);
  // Writes under `~/.sno`.
  void WriteSno(const Files& files) const { WriteFiles(sno(), files); }
  Path sno() const { return machine.root() / "home/.sno"; }

  Ran Code(Words arguments, const std::string& input = "") const;
  // The JSON result of one prompt, with its `exit_code` and `progress`.
  Json Prompt(const std::string& prompt, Words flags = {}) const;
  // Returns once it is waiting for a prompt.
  std::unique_ptr<Tmux> Open(Words flags = {}) const;

  // What the model was last sent.
  ModelCall LastCall() const { return models.calls().back(); }
  // The file of the latest conversation.
  Path LastLog() const;
};

ModelAnswer ReadFileAnswer(const std::string& path);
// One answer with the first call of each.
ModelAnswer Together(const std::vector<ModelAnswer>& answers);

std::vector<Json> JsonLines(const std::string& text);

}  // namespace snodo::test
