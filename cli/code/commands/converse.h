// The interactive conversation, and its slash commands.
#pragma once

#include <memory>

#include "cli/code/session/session.h"

namespace snodo::code {

// Reads prompts until the user leaves. `/clear` puts a new session in the place of `session`.
void Converse(std::unique_ptr<Session>& session);

}  // namespace snodo::code
