#include "common/base/json.h"

#include <set>
#include <vector>

#include "common/base/limits.h"

namespace snodo {

absl::StatusOr<Json> ParseJson(std::string_view text) {
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > static_cast<int>(limits::kNesting)) throw std::range_error("nested too deeply");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(value.get<std::string>()).second) {
      throw std::range_error("the key " + DumpJson(value) + " is repeated");
    }
    return true;
  };
  try {
    return Json::parse(text, check);
  } catch (const Json::parse_error& error) {
    return InvalidArgument("not valid JSON at byte ", error.byte);
  } catch (const std::exception& error) {
    return InvalidArgument("not usable JSON: ", error.what());
  }
}

std::string DumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

const Json& Member(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string TextMember(const Json& object, std::string_view key) {
  const Json& value = Member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

int64_t IntMember(const Json& object, std::string_view key, int64_t fallback) {
  const Json& value = Member(object, key);
  return value.is_number_integer() ? value.get<int64_t>() : fallback;
}

Json TextOrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

}  // namespace snodo
