#include "controller/landing/code_host.h"

namespace snodo {
namespace {

class GitHub final : public CodeHost {
 public:
  GitHub(RestApi api, std::string owner) : api_(std::move(api)), owner_(std::move(owner)) {}

  absl::StatusOr<std::string> OpenRequest(const RequestDraft& draft) const override {
    Json found;
    ABSL_RETURN_IF_ERROR(api_.ForEach(
        "/pulls?state=all&per_page=100&head=" + UrlEscape(owner_ + ":" + draft.branch),
        [&](const Json& pull) {
          if (TextMember(Member(pull, "head"), "ref") != draft.branch) return;
          if (TextMember(pull, "state") == "open" ||
              (found.is_null() && TextMember(Member(pull, "head"), "sha") == draft.commit))
            found = pull;
        }));
    if (found.is_null()) {
      ABSL_ASSIGN_OR_RETURN(found, api_.Call("POST", "/pulls",
                                             {{"title", draft.title},
                                              {"head", draft.branch},
                                              {"base", draft.target},
                                              {"body", draft.body}}));
    } else if (TextMember(found, "state") == "open" && !draft.keeps_description) {
      ABSL_RETURN_IF_ERROR(api_.Call("PATCH", absl::StrCat("/pulls/", IntMember(found, "number")),
                                     {{"body", draft.body}})
                               .status());
    }
    return TextMember(found, "html_url");
  }

  absl::Status MarkPassed(const std::string& commit,
                          const std::string& description) const override {
    return api_
        .Call("POST", "/statuses/" + commit,
              {{"state", "success"}, {"context", kStatusName}, {"description", description}})
        .status();
  }

  absl::StatusOr<v1::GetChangeRequestResponse> ReadRequest(int64_t number) const override {
    ABSL_ASSIGN_OR_RETURN(const Json pull, api_.Call("GET", absl::StrCat("/pulls/", number)));
    v1::GetChangeRequestResponse request;
    request.set_title(TextMember(pull, "title"));
    request.set_description(TextMember(pull, "body"));
    request.set_base_branch(TextMember(Member(pull, "base"), "ref"));
    request.set_head_commit(TextMember(Member(pull, "head"), "sha"));
    request.set_head_ref(absl::StrCat("refs/pull/", number, "/head"));
    return request;
  }

  absl::StatusOr<std::vector<Passage>> ReadComments(int64_t number) const override {
    std::vector<Passage> comments;
    for (const auto& [kind, list] :
         {std::pair("/issues/", "/comments"), {"/pulls/", "/reviews"}, {"/pulls/", "/comments"}}) {
      ABSL_RETURN_IF_ERROR(
          api_.ForEach(absl::StrCat(kind, number, list, "?per_page=100"), [&](const Json& comment) {
            std::string heading = TextMember(Member(comment, "user"), "login");
            if (const std::string state = TextMember(comment, "state"); !state.empty())
              heading += " (" + state + ")";
            if (const std::string path = TextMember(comment, "path"); !path.empty())
              heading += " on " + path;
            if (const int64_t line = IntMember(comment, "line"); line > 0)
              absl::StrAppend(&heading, ":", line);
            comments.push_back({std::move(heading), TextMember(comment, "body")});
          }));
    }
    return comments;
  }

  absl::StatusOr<std::vector<Passage>> ReadDiff(int64_t number) const override {
    std::vector<Passage> files;
    ABSL_RETURN_IF_ERROR(
        api_.ForEach(absl::StrCat("/pulls/", number, "/files?per_page=100"), [&](const Json& file) {
          files.push_back({TextMember(file, "filename"), TextMember(file, "patch")});
        }));
    return files;
  }

  absl::Status Comment(int64_t number, const std::string& text) const override {
    return api_.Call("POST", absl::StrCat("/issues/", number, "/comments"), {{"body", text}})
        .status();
  }

  absl::Status Approve(int64_t number) const override {
    return Review(number, {{"event", "APPROVE"}});
  }

  absl::Status RequestChanges(int64_t number, const std::string& text) const override {
    return Review(number, {{"event", "REQUEST_CHANGES"}, {"body", text}});
  }

  absl::Status Close(int64_t number) const override {
    return api_.Call("PATCH", absl::StrCat("/pulls/", number), {{"state", "closed"}}).status();
  }

 private:
  absl::Status Review(int64_t number, const Json& review) const {
    return api_.Call("POST", absl::StrCat("/pulls/", number, "/reviews"), review).status();
  }

  RestApi api_;
  std::string owner_;
};

}  // namespace

std::unique_ptr<CodeHost> MakeGitHub(const v1::Remote& remote, const std::string& token,
                                     HttpRequest base, const Cancellation& stop) {
  const std::pair<std::string, std::string> name =
      absl::StrSplit(remote.repository(), absl::MaxSplits('/', 1));
  base.url =
      absl::StrCat(remote.api_url(), "/repos/", UrlEscape(name.first), "/", UrlEscape(name.second));
  // The version that Enterprise servers know too. The second type is what its description lists.
  base.headers.insert(base.headers.end(), {"Accept: application/vnd.github+json, application/json",
                                           "X-GitHub-Api-Version: 2022-11-28"});
  if (!token.empty()) base.headers.push_back("Authorization: Bearer " + token);
  return std::make_unique<GitHub>(RestApi(std::move(base), stop), name.first);
}

}  // namespace snodo
