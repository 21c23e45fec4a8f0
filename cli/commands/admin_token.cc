#include "cli/commands/admin.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/client/tokens.h"
#include "common/task/task.h"

namespace snodo {
namespace {

std::string StateOf(const v1::Token& token) {
  return token.revoked()                                ? "revoked"
         : FromProto(token.expire_time()) < absl::Now() ? "expired"
                                                        : "valid";
}

Json TokenJson(const v1::Token& token) {
  return {{"token_id", token.id()},
          {"principal", token.principal()},
          {"state", StateOf(token)},
          {"created_at", TimeJson(token.create_time())},
          {"expires_at", TimeJson(token.expire_time())}};
}

Outcome CreateToken(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  const std::string secret = NewTokenSecret();
  v1::CreateTokenRequest request;
  request.set_principal(absl::AsciiStrToLower(args.Text("NAME")));
  request.set_secret_hash(Sha256Hex(secret));
  request.set_lifetime_seconds(absl::ToInt64Seconds(absl::Hours(24) * args.Number("--days", 90)));
  ABSL_ASSIGN_OR_RETURN(const auto response, client.Call(&AdminStub::CreateToken, request));
  const v1::Token& token = response.token();
  if (!args.json())
    PrintError(absl::StrCat(token.id(), " for ", token.principal(), " expires ",
                            LocalTime(FromProto(token.expire_time())), ". It is shown only now:"));
  Json fields = TokenJson(token);
  fields["token"] = secret;
  return args.Show(fields, secret);
}

Outcome ListTokens(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  v1::ListTokensRequest request;
  request.set_principal(absl::AsciiStrToLower(args.Text("NAME")));
  Json tokens = Json::array();
  std::vector<std::vector<std::string>> rows = {{"TOKEN", "FOR", "STATE", "EXPIRES"}};
  ABSL_RETURN_IF_ERROR(
      client.ForEachPage(&AdminStub::ListTokens, request, [&](const v1::ListTokensResponse& page) {
        for (const v1::Token& token : page.tokens()) {
          tokens.push_back(TokenJson(token));
          rows.push_back({token.id(), token.principal(), StateOf(token),
                          LocalTime(FromProto(token.expire_time()))});
        }
        return true;
      }));
  return args.Show({{"tokens", tokens}}, Table(rows, "No tokens."));
}

Outcome Revoke(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  v1::RevokeTokenRequest request;
  request.set_token_id(args.Text("ID"));
  ABSL_RETURN_IF_ERROR(client.Call(&AdminStub::RevokeToken, request).status());
  return args.Show({{"token_id", request.token_id()}}, "Revoked " + request.token_id() + ".");
}

}  // namespace

Command AdminTokenCommand() {
  return {.name = "token",
          .help = "Tokens, of which the server keeps only a hash",
          .subcommands = {{"create",
                           "Print a new token",
                           {{"NAME", kRequired, "A person, agent or worker"},
                            {"--days", kNumber, "How long it lasts (default 90, at most 366)"}},
                           CreateToken},
                          {"list", "List tokens", {{"NAME", kArgument, "Only theirs"}}, ListTokens},
                          {"revoke",
                           "Stop a token from working, within seconds even on open streams",
                           {{"ID", kRequired, "As listed"}},
                           Revoke}}};
}

}  // namespace snodo
