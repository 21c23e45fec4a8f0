#include "tests/support/code_host.h"

#include <re2/re2.h>

namespace snodo::test {
namespace {

ServedResponse Reply(int status, const Json& body) {
  return {.status = status, .pieces = {DumpJson(body)}};
}
ServedResponse Refuse(int status, const std::string& message) {
  return Reply(status, {{"message", message}});
}

std::string Parameter(const ServedRequest& request, const std::string& name,
                      const std::string& fallback = "") {
  return request.parameters.contains(name) ? request.parameters.at(name) : fallback;
}

}  // namespace

FakeCodeHost::FakeCodeHost(const std::string& kind, const GitServer& git)
    : github_(kind == "github"),
      git_(git),
      http_([this](const ServedRequest& request) { return Serve(request); }) {
  if (github_) prism_.emplace();
}

std::string FakeCodeHost::Config() const {
  return absl::StrCat(
      "code_hosts:\n  work: {host: 127.0.0.1, type: ", github_ ? "GitHub" : "gitlab",
      ", api_url: '", http_.url(), github_ ? "" : "/api/v4", "', token: ", kHostToken, "}\n");
}

std::vector<HostedRequest> FakeCodeHost::requests() const {
  const absl::MutexLock lock(mutex_);
  return requests_;
}

void FakeCodeHost::Add(HostedRequest request) {
  const absl::MutexLock lock(mutex_);
  Keep(std::move(request));
}

void FakeCodeHost::Keep(HostedRequest request) {
  requests_.push_back(std::move(request));
  git_.Git(
      {"update-ref",
       absl::StrCat(github_ ? "refs/pull/" : "refs/merge-requests/", requests_.size(), "/head"),
       Tip(requests_.back().branch)});
}

std::map<std::string, Json> FakeCodeHost::statuses() const {
  const absl::MutexLock lock(mutex_);
  return statuses_;
}

std::string FakeCodeHost::Tip(const std::string& ref) const {
  return git_.Git({"for-each-ref", "--format=%(objectname)", "refs/heads/" + ref});
}

ServedResponse FakeCodeHost::Serve(const ServedRequest& request) {
  std::map<std::string, std::string> headers = request.headers;
  if (github_ ? headers["authorization"] != absl::StrCat("Bearer ", kHostToken)
              : headers["private-token"] != kHostToken)
    return Refuse(401, "Bad credentials");
  if (github_ && !headers["user-agent"].starts_with("snodo"))
    return Refuse(403, "A User-Agent is required");
  Json example = Json::object();
  if (github_) {
    ServedResponse checked = prism_->Answer(request);
    EXPECT_EQ(checked.status / 100, 2) << request.target << "\n" << checked.pieces[0];
    if (checked.status / 100 != 2) return checked;
    example = Must(ParseJson(checked.pieces[0]));
    if (example.is_array()) example = Json(example[0]);
  }
  std::string path;
  if (!RE2::PartialMatch(
          request.target,
          github_ ? "^/repos/Acme/shop/([^?]*)" : "^/api/v4/projects/Acme%2Fshop/([^?]*)", &path))
    return Refuse(404, "Not Found");
  const absl::MutexLock lock(mutex_);
  return Route(request, path, example);
}

Json FakeCodeHost::Render(size_t index, const Json& example) const {
  const HostedRequest& hosted = requests_[index];
  const std::string url = absl::StrCat("https://host.example/request/", index + 1);
  Json json = example;
  json.merge_patch(github_ ? Json{{"number", index + 1},
                                  {"state", "open"},
                                  {"html_url", url},
                                  {"title", hosted.title},
                                  {"body", hosted.body},
                                  {"head", {{"ref", hosted.branch}, {"sha", Tip(hosted.branch)}}},
                                  {"base", {{"ref", hosted.target}}}}
                           : Json{{"iid", index + 1},
                                  {"state", "opened"},
                                  {"web_url", url},
                                  {"title", hosted.title},
                                  {"description", hosted.body},
                                  {"sha", Tip(hosted.branch)},
                                  {"source_branch", hosted.branch},
                                  {"target_branch", hosted.target},
                                  {"source_project_id", 7},
                                  {"target_project_id", 7}});
  return json;
}

ServedResponse FakeCodeHost::Page(const ServedRequest& request,
                                  const std::vector<Json>& items) const {
  const size_t size = std::min(100, std::stoi(Parameter(request, "per_page", "20")));
  const size_t page = std::stoi(Parameter(request, "page", "1"));
  Json listed = Json::array();
  for (size_t i = (page - 1) * size; i < std::min(items.size(), page * size); ++i)
    listed.push_back(items[i]);
  ServedResponse response = Reply(200, listed);
  if (page * size >= items.size()) return response;
  response.headers[github_ ? "Link" : "X-Next-Page"] =
      github_ ? absl::StrCat("<", http_.url(), request.path, "?page=", page + 1, ">; rel=\"next\"")
              : absl::StrCat(page + 1);
  return response;
}

ServedResponse FakeCodeHost::Open(const Json& body, const Json& example) {
  HostedRequest opened{TextMember(body, github_ ? "head" : "source_branch"),
                       TextMember(body, github_ ? "base" : "target_branch"),
                       TextMember(body, "title"),
                       TextMember(body, github_ ? "body" : "description")};
  if (opened.title.empty() || opened.title.size() > 255 || opened.body.size() > 65'536 ||
      Tip(opened.branch).empty() || Tip(opened.target).empty())
    return Refuse(github_ ? 422 : 400, "Validation Failed");
  if (std::ranges::count(requests_, opened.branch, &HostedRequest::branch) > 0)
    return Refuse(github_ ? 422 : 409, "A request already exists");
  Keep(std::move(opened));
  return lose_reply_.exchange(false) ? Refuse(502, "Bad Gateway")
                                     : Reply(201, Render(requests_.size() - 1, example));
}

ServedResponse FakeCodeHost::Route(const ServedRequest& request, const std::string& path,
                                   const Json& example) {
  const Json body = ParseJson(request.body).value_or(Json());
  const std::string requests = github_ ? "pulls" : "merge_requests";
  std::vector<Json> items;
  if (std::string commit;
      request.method == "POST" && RE2::FullMatch(path, "statuses/([0-9a-f]{40})", &commit)) {
    if (git_.Git({"rev-list", "--no-walk", "--ignore-missing", commit}).empty())
      return Refuse(github_ ? 422 : 404, "No commit found");
    if (TextMember(body, "description").size() > 140)
      return Refuse(422, "The description is too long");
    statuses_[commit] = body;
    return Reply(201, example);
  }
  if (path == requests) {
    if (request.method == "POST") return Open(body, example);
    for (size_t i = 0; i < requests_.size(); ++i) {
      if (Parameter(request, github_ ? "head" : "source_branch") ==
          (github_ ? "Acme:" : "") + requests_[i].branch)
        items.push_back(Render(i, example));
    }
    return Page(request, items);
  }
  std::string kind;
  std::string list;
  size_t number = 0;
  if (!RE2::FullMatch(path, R"((\w+)/(\d+)(?:/(\w+))?)", &kind, &number, &list) || number < 1 ||
      number > requests_.size())
    return Refuse(404, "Not Found");
  HostedRequest& hosted = requests_[number - 1];
  if (list.empty()) {
    if (request.method == (github_ ? "PATCH" : "PUT")) {
      hosted.body = body.value(github_ ? "body" : "description", hosted.body);
      hosted.closed |=
          github_ ? Member(body, "state") == "closed" : Member(body, "state_event") == "close";
    }
    return Reply(200, Render(number - 1, example));
  }
  if (request.method == "POST") {
    const bool approves =
        github_ ? list == "reviews" && Member(body, "event") == "APPROVE" : list == "approve";
    if (!approves && TextMember(body, "body").empty())
      return Refuse(github_ ? 422 : 400, "Validation Failed");
    hosted.approved |= approves;
    if (!approves) hosted.comments.push_back(TextMember(body, "body"));
    return Reply(201, example);
  }
  if (list == (github_ ? "files" : "diffs")) {
    for (const auto& [name, patch] : hosted.patches)
      items.push_back(
          {{github_ ? "filename" : "new_path", name}, {github_ ? "patch" : "diff", patch}});
  } else if (github_ ? kind == "issues" : list == "notes") {
    for (const std::string& comment : hosted.comments)
      items.push_back(
          {{"body", comment}, {"user", {{"login", "sam"}}}, {"author", {{"username", "sam"}}}});
  } else {
    items.push_back(example);
  }
  return Page(request, items);
}

}  // namespace snodo::test
