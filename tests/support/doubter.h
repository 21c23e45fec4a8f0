// A way to have a task escalate that needs no model.
#pragma once

namespace snodo::test {

// For `ScriptProtocol::validators`. Warns of a tree that holds the file `doubtful`, in its words.
inline constexpr const char* kDoubter =
    "{validator_id: doubter, validator_type: command, evaluation_phase: post_execute, tooling: "
    "{command: '! cat doubtful', on_failure: warn}}";

}  // namespace snodo::test
