// What the providers' sides of the wire formats share.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tests/support/model_formats.h"

namespace snodo::test {

inline constexpr const char* kSignature = "c2lnbmF0dXJl";

// These throw std::invalid_argument.
void Require(bool holds, const std::string& complaint);
void RequireOnly(const Json& object, const std::set<std::string>& known);
void AddTool(const Json& name, const Json& schema, ModelCall& call);
void AddResult(const std::string& id, const std::string& text, std::set<std::string>& unanswered,
               ModelCall& call);

std::string Event(const Json& data);
std::string NamedEvent(const Json& data);
// Arguments arrive in fragments that are not JSON by themselves.
std::vector<std::string> Halves(const Json& arguments);
bool StopsEarly(ModelAnswer::Flaw flaw);

}  // namespace snodo::test
