// Keys and tokens as the database holds them: sealed for one task or plan.
#pragma once

#include "controller/auth/keys.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

// Empty if there are none.
std::string SealCredentials(const Keys& keys, const v1::Credentials& credentials,
                            std::string_view owner);

// None, and a line in the log, if they do not open.
v1::Credentials OpenCredentials(const Keys& keys, const std::string& sealed,
                                std::string_view owner);

}  // namespace snodo
