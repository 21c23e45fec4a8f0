#include "controller/landing/code_host.h"

namespace snodo {
namespace {

class GitLab final : public CodeHost {
 public:
  explicit GitLab(RestApi api) : api_(std::move(api)) {}

  absl::StatusOr<std::string> OpenRequest(const RequestDraft& draft) const override {
    Json found;
    ABSL_RETURN_IF_ERROR(api_.ForEach(
        "/merge_requests?state=all&per_page=100&source_branch=" + UrlEscape(draft.branch),
        [&](const Json& request) {
          // A fork may have a branch of the same name.
          if (Member(request, "source_project_id") != Member(request, "target_project_id")) return;
          if (TextMember(request, "state") == "opened" ||
              (found.is_null() && TextMember(request, "sha") == draft.commit))
            found = request;
        }));
    if (found.is_null()) {
      ABSL_ASSIGN_OR_RETURN(found, api_.Call("POST", "/merge_requests",
                                             {{"source_branch", draft.branch},
                                              {"target_branch", draft.target},
                                              {"title", draft.title},
                                              {"description", draft.body}}));
    } else if (TextMember(found, "state") == "opened" && !draft.keeps_description) {
      ABSL_RETURN_IF_ERROR(
          api_.Call("PUT", PathOf(IntMember(found, "iid")), {{"description", draft.body}})
              .status());
    }
    return TextMember(found, "web_url");
  }

  absl::Status MarkPassed(const std::string& commit,
                          const std::string& description) const override {
    return api_
        .Call("POST", "/statuses/" + commit,
              {{"state", "success"}, {"name", kStatusName}, {"description", description}})
        .status();
  }

  absl::StatusOr<v1::GetChangeRequestResponse> ReadRequest(int64_t number) const override {
    ABSL_ASSIGN_OR_RETURN(const Json found, api_.Call("GET", PathOf(number)));
    v1::GetChangeRequestResponse request;
    request.set_title(TextMember(found, "title"));
    request.set_description(TextMember(found, "description"));
    request.set_base_branch(TextMember(found, "target_branch"));
    request.set_head_commit(TextMember(found, "sha"));
    request.set_head_ref(absl::StrCat("refs/merge-requests/", number, "/head"));
    return request;
  }

  absl::StatusOr<std::vector<Passage>> ReadComments(int64_t number) const override {
    std::vector<Passage> comments;
    ABSL_RETURN_IF_ERROR(
        api_.ForEach(PathOf(number) + "/notes?sort=asc&per_page=100", [&](const Json& note) {
          // An internal note is for the project's members, and a task's work may be shown to
          // others.
          if (Member(note, "system") == true || Member(note, "internal") == true) return;
          std::string heading = TextMember(Member(note, "author"), "username");
          const Json& position = Member(note, "position");
          if (position.is_object())
            absl::StrAppend(&heading, " on ", TextMember(position, "new_path"), ":",
                            IntMember(position, "new_line", IntMember(position, "old_line")));
          comments.push_back({std::move(heading), TextMember(note, "body")});
        }));
    return comments;
  }

  absl::StatusOr<std::vector<Passage>> ReadDiff(int64_t number) const override {
    std::vector<Passage> files;
    // Some versions answer 500 to a larger page of this list.
    ABSL_RETURN_IF_ERROR(api_.ForEach(PathOf(number) + "/diffs?per_page=30", [&](const Json& file) {
      files.push_back({TextMember(file, "new_path"), TextMember(file, "diff")});
    }));
    return files;
  }

  absl::Status Comment(int64_t number, const std::string& text) const override {
    return api_.Call("POST", PathOf(number) + "/notes", {{"body", text}}).status();
  }

  absl::Status Approve(int64_t number) const override {
    return api_.Call("POST", PathOf(number) + "/approve", Json::object()).status();
  }

  // Its REST API has no such verdict.
  absl::Status RequestChanges(int64_t number, const std::string& text) const override {
    return Comment(number, "Changes are requested.\n\n" + text);
  }

  absl::Status Close(int64_t number) const override {
    return api_.Call("PUT", PathOf(number), {{"state_event", "close"}}).status();
  }

 private:
  static std::string PathOf(int64_t number) { return absl::StrCat("/merge_requests/", number); }

  RestApi api_;
};

}  // namespace

std::unique_ptr<CodeHost> MakeGitLab(const v1::Remote& remote, const std::string& token,
                                     HttpRequest base, const Cancellation& stop) {
  base.url = absl::StrCat(remote.api_url(), "/projects/", UrlEscape(remote.repository()));
  if (!token.empty()) base.headers.push_back("PRIVATE-TOKEN: " + token);
  return std::make_unique<GitLab>(RestApi(std::move(base), stop));
}

}  // namespace snodo
