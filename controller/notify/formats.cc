#include "controller/notify/formats.h"

#include "common/audit/chain.h"
#include "common/base/installation.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

// Escaped, three such lines still fit the smallest limit of any service.
constexpr size_t kNameBytes = 100;
constexpr size_t kDetailBytes = 350;
constexpr std::string_view kLinkText = "Open in the console";
constexpr int kDiscordSuppressEmbeds = 4;

std::string OneLine(std::string_view text, size_t bytes) {
  return FirstLine(
      absl::StrJoin(absl::StrSplit(Printable(text), absl::ByAsciiWhitespace(), absl::SkipEmpty()),
                    " "),
      bytes);
}

std::vector<std::string> Lines(const v1::Notice& notice) {
  std::vector<std::string> lines = {OneLine(notice.title(), kNameBytes),
                                    OneLine(notice.detail(), kDetailBytes),
                                    OneLine(notice.project_id(), kNameBytes)};
  if (!lines.back().empty()) lines.back().insert(0, "Project: ");
  std::erase(lines, "");
  return lines;
}

std::string Text(const v1::Notice& notice) { return absl::StrJoin(Lines(notice), "\n"); }

HttpRequest Post(const Json& body) {
  return {.headers = {"Content-Type: application/json"}, .body = DumpJson(body)};
}

// The body is plain text unless a header says otherwise.
HttpRequest ForNtfy(const v1::Notice& notice) {
  HttpRequest request{
      .headers = {"Content-Type: text/plain; charset=utf-8", "X-Title: " + notice.headline()},
      .body = absl::StrCat(Text(notice), "\n", notice.command())};
  if (!notice.link().empty()) request.headers.push_back("X-Click: " + notice.link());
  return request;
}

HttpRequest ForWebhook(const v1::Notice& notice) {
  return Post({{"schema", "snodo.notification.v1"},
               {"id", notice.id()},
               {"event", notice.event()},
               {"time", AuditTimestamp(FromProto(notice.time()))},
               {"project_id", TextOrNull(notice.project_id())},
               {"task_id", TextOrNull(notice.task_id())},
               {"job_id", TextOrNull(notice.job_id())},
               {"status", TextOrNull(notice.status())},
               {"headline", notice.headline()},
               {"title", notice.title()},
               {"detail", TextOrNull(notice.detail())},
               {"command", notice.command()},
               {"url", TextOrNull(notice.link())}});
}

HttpRequest ForSlack(const v1::Notice& notice) {
  const auto escape = [](std::string_view text) {
    return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  };
  const auto section = [](const Json& text) { return Json{{"type", "section"}, {"text", text}}; };
  const auto marked_up = [&](const std::string& text) {
    return section({{"type", "mrkdwn"}, {"text", text}});
  };
  const std::string link =
      notice.link().empty() ? "" : absl::StrCat("<", escape(notice.link()), "|", kLinkText, ">\n");
  return Post(
      {{"text", notice.headline()},
       {"blocks",
        Json::array(
            {marked_up(absl::StrCat("*", notice.headline(), "*")),
             section({{"type", "plain_text"}, {"text", escape(Text(notice))}, {"emoji", false}}),
             marked_up(absl::StrCat(link, "`", notice.command(), "`"))})},
       {"unfurl_links", false},
       {"unfurl_media", false}});
}

// Three backticks end a block of code there, however long its fence.
HttpRequest ForDiscord(const v1::Notice& notice) {
  return Post({{"content", absl::StrCat("**", notice.headline(), "**\n```\n",
                                        absl::StrReplaceAll(Text(notice), {{"`", "'"}}), "\n```\n",
                                        notice.link(), notice.link().empty() ? "`" : "\n`",
                                        notice.command(), "`")},
               {"allowed_mentions", {{"parse", Json::array()}}},
               {"flags", kDiscordSuppressEmbeds}});
}

// A TextRun, unlike a TextBlock, is not Markdown.
HttpRequest ForTeams(const v1::Notice& notice) {
  Json card = {{"type", "AdaptiveCard"}, {"version", "1.2"}};
  const auto add = [&](const std::string& text, const Json& style) {
    Json run = {{"type", "TextRun"}, {"text", text}};
    run.update(style);
    card["body"].push_back({{"type", "RichTextBlock"}, {"inlines", Json::array({run})}});
  };
  add(notice.headline(), {{"weight", "bolder"}});
  for (const std::string& line : Lines(notice)) add(line, Json::object());
  add(notice.command(), {{"fontType", "monospace"}});
  if (!notice.link().empty())
    card["actions"].push_back(
        {{"type", "Action.OpenUrl"}, {"title", kLinkText}, {"url", notice.link()}});
  const Json attachment = {{"contentType", "application/vnd.microsoft.card.adaptive"},
                           {"content", card}};
  return Post({{"type", "message"}, {"attachments", Json::array({attachment})}});
}

void SetHeader(HttpRequest& request, const std::string& name, const std::string& value) {
  std::erase_if(request.headers, [&](const std::string& header) {
    return absl::StartsWithIgnoreCase(header, name + ":");
  });
  request.headers.push_back(absl::StrCat(name, ": ", value));
}

}  // namespace

absl::StatusOr<HttpRequest> FormatNotice(const v1::Notice& notice,
                                         const v1::NotificationTarget& target) {
  static const std::map<std::string, HttpRequest (*)(const v1::Notice&)> kFormats = {
      {"ntfy", ForNtfy},
      {"webhook", ForWebhook},
      {"slack", ForSlack},
      {"discord", ForDiscord},
      {"teams", ForTeams}};
  const auto format = kFormats.find(target.type());
  if (format == kFormats.end())
    return InvalidArgument("there is no type of target `", FirstLine(target.type(), kNameBytes),
                           "`");
  HttpRequest request = format->second(notice);
  request.url = target.url();
  // Or Discord reports success for a message that it did not save.
  if (target.type() == "discord")
    absl::StrAppend(&request.url, absl::StrContains(request.url, '?') ? "&" : "?", "wait=true");
  SetHeader(request, "User-Agent", absl::StrCat("snodo/", Version()));
  if (!target.token().empty()) SetHeader(request, "Authorization", "Bearer " + target.token());
  for (const auto& [name, value] : target.headers()) SetHeader(request, name, value);
  return request;
}

}  // namespace snodo
