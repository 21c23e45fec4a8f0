#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/local/stack.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/process.h"
#include "common/client/tokens.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

// Returns the secret of a new token.
absl::StatusOr<std::string> SignIn(const Client& client) {
  ABSL_ASSIGN_OR_RETURN(const auto started,
                        client.Call(&LoginStub::StartLogin, v1::StartLoginRequest()));
  PrintError(absl::StrCat("Open ", started.verification_url(), " and enter the code ",
                          started.user_code()));
  std::string secret = NewTokenSecret();
  v1::FinishLoginRequest request;
  request.set_handle(started.handle());
  request.set_secret_hash(Sha256Hex(secret));
  // The provider ends this when the code expires.
  for (int seconds = std::max(1, started.interval_seconds());;) {
    absl::SleepFor(absl::Seconds(seconds));
    ABSL_ASSIGN_OR_RETURN(const auto answer, client.Call(&LoginStub::FinishLogin, request));
    if (answer.has_token()) return secret;
    if (answer.slow_down()) seconds += 5;
  }
}

absl::StatusOr<v1::WhoAmIResponse> AskWho(const absl::StatusOr<Client>& client) {
  ABSL_RETURN_IF_ERROR(client.status());
  return client->Call(&LoginStub::WhoAmI, v1::WhoAmIRequest());
}

int ShowIdentity(const v1::WhoAmIResponse& me, const std::string& server, const Args& args) {
  const v1::Principal& principal = me.principal();
  std::string text =
      absl::StrCat(principal.name(), " (", Word(principal.kind()),
                   principal.administrator() ? ", administrator" : "", ") at ", server);
  if (me.has_token())
    absl::StrAppend(&text, "\nThe token ", me.token().id(), " expires ",
                    LocalTime(FromProto(me.token().expire_time())));
  for (const v1::Grant& grant : me.grants())
    absl::StrAppend(&text, "\n  ", grant.project_id(), ": ", Word(grant.access()),
                    grant.roles().empty() ? "" : ", as ", absl::StrJoin(grant.roles(), ", "));
  return args.Show({{"server", server},
                    {"name", principal.name()},
                    {"kind", Word(principal.kind())},
                    {"administrator", principal.administrator()},
                    {"token_id", TextOrNull(me.token().id())},
                    {"expires_at", TimeJson(me.token().expire_time())},
                    {"projects", JsonArray(me.grants(), GrantJson)}},
                   text);
}

Outcome Login(const Args& args) {
  ServerContext server{.url = NormalizeServer(args.Text("URL"))};
  if (!server.url.starts_with("https://"))
    return UsageError("a team server's address is https://HOST:PORT");
  const std::string name = args.Text("--context", server.url.substr(server.url.find("//") + 2));
  if (name == kLocalContext || name.empty()) return UsageError("give the context another name");
  ABSL_ASSIGN_OR_RETURN(const Contexts known, Contexts::Load());
  if (const auto earlier = known.Find(name); earlier.ok() && earlier->url == server.url)
    server.authorities = earlier->authorities;
  if (const std::string file = args.Text("--ca-file", GetEnv("SNODO_CA_FILE")); !file.empty()) {
    ABSL_ASSIGN_OR_RETURN(server.authorities, ReadAuthorities(file));
  }
  ABSL_ASSIGN_OR_RETURN(const Client stranger, ConnectTo(server));
  ABSL_ASSIGN_OR_RETURN(
      server.token, args.Has("--token") ? ValueOrInput(args.Text("--token")) : SignIn(stranger));
  ABSL_ASSIGN_OR_RETURN(const v1::WhoAmIResponse me, AskWho(ConnectTo(server)));
  ABSL_RETURN_IF_ERROR(Contexts::Change([&](Contexts& contexts) {
    contexts.by_name[contexts.current = name] = server;
    return absl::OkStatus();
  }));
  return ShowIdentity(me, server.url, args);
}

Outcome Logout(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Contexts known, Contexts::Load());
  const std::string name = args.Text("CONTEXT", known.InUse());
  if (name == kLocalContext)
    return FailedPrecondition(
        "you are not signed in to a server; `snodo context list` shows those that you know");
  ABSL_ASSIGN_OR_RETURN(const ServerContext server, known.Find(name));
  if (!args.Has("--forget")) {
    ABSL_ASSIGN_OR_RETURN(const Client client, ConnectTo(server));
    const absl::Status revoked = client.Call(&LoginStub::Logout, v1::LogoutRequest()).status();
    if (!absl::IsUnauthenticated(revoked))
      ABSL_RETURN_IF_ERROR(
          Annotate(revoked, "the token was not revoked (--forget only forgets it)"));
  }
  // The context stays current, so that the next command does not quietly run somewhere else.
  ABSL_RETURN_IF_ERROR(Contexts::Change([&](Contexts& contexts) {
    contexts.by_name[name].token.clear();
    if (args.Has("--forget")) contexts.by_name.erase(name);
    if (!contexts.by_name.contains(contexts.current)) contexts.current = kLocalContext;
    return absl::OkStatus();
  }));
  return args.Show({{"context", name}},
                   args.Has("--forget")
                       ? "Forgot " + name + "."
                       : "Signed out of " + name +
                             ". `snodo context use local` goes back to this machine's own stack.");
}

Outcome WhoAmI(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::optional<ServerContext> server, ChooseServer());
  ABSL_ASSIGN_OR_RETURN(const v1::WhoAmIResponse me, AskWho(Connect()));
  return ShowIdentity(me, server ? server->url : kLocalContext, args);
}

}  // namespace

Command LoginCommand() {
  return {"login",
          "Sign in to a team server, which later commands then use",
          {{"URL", kRequired, "https://HOST:PORT"},
           {"--token", kText,
            "A token from an administrator, or - to read it from standard input; without it, sign "
            "in at the server's provider"},
           {"--ca-file", kText,
            "The server's certificate, or its authority's, if the system does not trust it"},
           {"--context", kText, "A name to know the server by"}},
          Login};
}

Command LogoutCommand() {
  return {"logout",
          "Revoke your token",
          {{"CONTEXT", kArgument, "By default the current one"},
           {"--forget", kFlag, "Only remove the context, and call no server"}},
          Logout};
}

Command WhoAmICommand() {
  return {"whoami", "Show who the server takes you for, and your access", {}, WhoAmI};
}

}  // namespace snodo
