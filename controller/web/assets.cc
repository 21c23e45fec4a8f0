#include "controller/web/assets.h"

#include <absl/strings/match.h>

#include "common/base/digest.h"
#include "common/base/embedded.h"

namespace snodo {

const EmbeddedFiles& ConsoleStatics();
const EmbeddedFiles& ConsoleScripts();
const EmbeddedFiles& ConsolePages();

namespace {

struct Asset {
  std::string_view content_type;
  std::string_view text;
  std::string etag = absl::StrCat("\"", Sha256Hex(text).substr(0, 20), "\"");
};

std::map<std::string, Asset> AssetsByPath() {
  const EmbeddedFiles& statics = ConsoleStatics();
  std::map<std::string, Asset> assets = {
      {"/", {"text/html; charset=utf-8", statics.at("index")}},
      {"/style.css", {"text/css; charset=utf-8", statics.at("style")}},
      {"/icon.svg", {"image/svg+xml", statics.at("icon")}}};
  for (const auto& [folder, files] :
       {std::pair("/scripts/", &ConsoleScripts()), {"/pages/", &ConsolePages()}}) {
    for (const auto& [name, text] : *files)
      assets.insert({absl::StrCat(folder, name, ".js"), {"text/javascript; charset=utf-8", text}});
  }
  return assets;
}

}  // namespace

Outgoing ServeAsset(const Incoming& request) {
  static const std::map<std::string, Asset> kAssets = AssetsByPath();
  const auto found = kAssets.find(request.path);
  if (found == kAssets.end()) return {.status = 404};
  const Asset& asset = found->second;
  Outgoing reply{.headers = {{"ETag", asset.etag}, {"Cache-Control", "no-cache"}}};
  if (absl::StrContains(request.Header("if-none-match"), asset.etag)) {
    reply.status = 304;
  } else {
    reply.content_type = asset.content_type;
    reply.body = asset.text;
  }
  return reply;
}

}  // namespace snodo
