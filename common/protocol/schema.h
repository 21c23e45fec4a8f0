// The protocol language as a JSON Schema (draft 7), for editors.
#pragma once

#include "common/base/json.h"

namespace snodo {

// Knows each key's type and range, and nothing of how the keys bear on each other. It refuses an
// unknown key even where loading only warns of one.
Json ProtocolSchema();

}  // namespace snodo
