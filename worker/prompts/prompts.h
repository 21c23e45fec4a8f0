// The prompts in this folder, and the way in which other people's text is put into one.
#pragma once

#include <string>
#include <string_view>

#include "snodo/v1/task.pb.h"

namespace snodo {

// The text of `<name>.md`.
std::string Prompt(std::string_view name);

// Marks `text` as data. The marks carry a hash of the text, which the text cannot itself contain,
// so nothing in it can close the block. The same text always gives the same block.
std::string DataBlock(std::string_view kind, std::string_view text);

// The failures of each attempt, as plain text. The latest is given in full.
std::string DescribeAttempts(const google::protobuf::RepeatedPtrField<v1::Attempt>& attempts);

}  // namespace snodo
