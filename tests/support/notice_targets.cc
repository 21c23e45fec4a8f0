#include "tests/support/notice_targets.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "tests/support/format_parts.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

std::string Found(const std::string& text, const std::string& pattern) {
  std::string found;
  RE2::PartialMatch(text, pattern, &found);
  return found;
}

void ReadNtfy(Received& got) {
  auto& headers = got.request.headers;
  Require(got.request.body.size() <= 4096 && IsUtf8(got.request.body),
          "the message would become an attachment");
  Require(headers["content-type"] != "text/markdown" && !headers.contains("x-markdown"),
          "the message would be Markdown");
  got.literal = got.request.body;
  got.interpreted = headers["x-title"];
  got.link = headers["x-click"];
}

void ReadSlack(Received& got) {
  RequireOnly(got.body, {"text", "blocks", "unfurl_links", "unfurl_media"});
  got.interpreted = got.body.at("text");
  for (const Json& block : got.body.at("blocks")) {
    Require(block.at("type") == "section", "invalid_blocks");
    RequireOnly(block.at("text"), {"type", "text", "emoji"});
    const std::string text = block.at("text").at("text");
    Require(!text.empty() && text.size() <= 3000, "invalid_blocks: from 1 to 3000 characters");
    if (block["text"].at("type") == "mrkdwn") {
      Require(!block["text"].contains("emoji"), "invalid_blocks: emoji is for plain_text");
      got.interpreted += "\n" + text;
      continue;
    }
    Require(block["text"]["type"] == "plain_text" && text.find_first_of("<>") == std::string::npos,
            "control characters must be escaped");
    got.literal += absl::StrReplaceAll(text, {{"&lt;", "<"}, {"&gt;", ">"}, {"&amp;", "&"}});
  }
  got.link = Found(got.interpreted, R"(<(http[^|>]*)\|)");
}

void ReadDiscord(Received& got) {
  RequireOnly(got.body, {"content", "allowed_mentions", "flags"});
  const std::string content = got.body.at("content");
  Require(!content.empty() && content.size() <= 2000, "content has from 1 to 2000 characters");
  Require(got.body.at("allowed_mentions").at("parse") == Json::array(), "mentions would be parsed");
  Require(got.request.parameters["wait"] == "true",
          "a message that is not saved would pass unnoticed");
  bool in_code = false;
  for (const std::string_view part : absl::StrSplit(content, "```"))
    (std::exchange(in_code, !in_code) ? got.literal : got.interpreted) += part;
  got.link = Found(got.interpreted, R"((http\S+))");
}

void ReadTeams(Received& got) {
  const Json& attachment = got.body.at("attachments").at(0);
  Require(got.body.at("type") == "message" &&
              attachment.at("contentType") == "application/vnd.microsoft.card.adaptive",
          "not a message with a card");
  const Json& card = attachment.at("content");
  RequireOnly(card, {"$schema", "type", "version", "body", "actions"});
  Require(card.at("type") == "AdaptiveCard" && TextMember(card, "version") >= "1.2",
          "rich text needs a card of version 1.2");
  Require(got.request.body.size() <= 28'000, "the message is too large");
  for (const Json& block : card.at("body")) {
    Require(block.at("type") == "RichTextBlock", "the text would be Markdown");
    for (const Json& run : block.at("inlines")) {
      RequireOnly(run, {"type", "text", "weight", "fontType"});
      Require(run.at("type") == "TextRun", "not a TextRun");
      got.literal += TextMember(run, "text") + "\n";
    }
  }
  for (const Json& action : Member(card, "actions")) {
    Require(action.at("type") == "Action.OpenUrl", "unknown action");
    got.link = action.at("url");
  }
}

void ReadWebhook(Received& got) {
  for (const char* key : {"headline", "title", "detail", "command"})
    got.literal += TextMember(got.body, key) + "\n";
  got.link = TextMember(got.body, "url");
}

}  // namespace

NoticeTargets::NoticeTargets()
    : http_([this](const ServedRequest& request) { return Serve(request); }) {}

std::string NoticeTargets::Url(const std::string& type) const {
  return absl::StrCat(http_.url(), "/", type, "/", kSecret);
}

std::string NoticeTargets::Yaml(const std::string& type, const std::string& more) const {
  return absl::StrCat("{type: ", type, ", url: '", Url(type), "'", more, "}");
}

void NoticeTargets::FailWith(std::deque<ServedResponse> answers) {
  const absl::MutexLock lock(mutex_);
  failures_ = std::move(answers);
}

int NoticeTargets::requests() const {
  const absl::MutexLock lock(mutex_);
  return requests_;
}

std::vector<Received> NoticeTargets::received() const {
  const absl::MutexLock lock(mutex_);
  return received_;
}

std::vector<Received> NoticeTargets::Await(size_t count) const {
  WaitUntil(Count(count, "notification") + " came", [&] { return received().size() >= count; });
  return received();
}

ServedResponse NoticeTargets::Serve(const ServedRequest& request) {
  static const std::map<std::string, void (*)(Received&)> kReaders = {{"ntfy", ReadNtfy},
                                                                      {"slack", ReadSlack},
                                                                      {"discord", ReadDiscord},
                                                                      {"teams", ReadTeams},
                                                                      {"webhook", ReadWebhook}};
  const absl::MutexLock lock(mutex_);
  ++requests_;
  if (!failures_.empty()) {
    ServedResponse failure = failures_.front();
    failures_.pop_front();
    return failure;
  }
  Received got{.type = Found(request.path, absl::StrCat(R"(^/(\w+)/)", kSecret, "$")),
               .request = request};
  if (!kReaders.contains(got.type))
    return {.status = 404, .pieces = {"no such hook: " + request.path}};
  try {
    Require(request.method == "POST", "not a POST");
    if (got.type != "ntfy") {
      Require(got.request.headers["content-type"] == "application/json", "not marked as JSON");
      got.body = Must(ParseJson(request.body));
    }
    kReaders.at(got.type)(got);
  } catch (const std::exception& refusal) {
    ADD_FAILURE() << got.type << " refuses: " << refusal.what() << "\n" << request.body;
    return {.status = 400};
  }
  return {.status = received_.emplace_back(std::move(got)).type == "teams" ? 202 : 200};
}

}  // namespace snodo::test
