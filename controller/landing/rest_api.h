// Calls a code host's JSON API.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/net/http.h"

namespace snodo {

// UNKNOWN means that trying again may help, and that the call may or may not have taken effect.
class RestApi {
 public:
  // `base` has the URL that paths follow, and the headers. `stop` must outlive this.
  RestApi(HttpRequest base, const Cancellation& stop) : base_(std::move(base)), stop_(stop) {}

  absl::StatusOr<Json> Call(const std::string& method, const std::string& path,
                            const Json& body = nullptr) const;

  // Visits each item of a list, whose `path` has a query. Pages are asked for by number, so that no
  // reply can send the token elsewhere.
  absl::Status ForEach(const std::string& path,
                       const std::function<void(const Json&)>& visit) const;

 private:
  absl::StatusOr<HttpResponse> Send(const std::string& method, const std::string& path,
                                    const Json& body) const;

  HttpRequest base_;
  const Cancellation& stop_;
};

}  // namespace snodo
