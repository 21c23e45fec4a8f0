#include "controller/store/principal_store.h"

#include <re2/re2.h>

#include "common/base/text.h"
#include "common/client/tokens.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/store/audit_store.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kPrincipalsInPage = 500;
constexpr absl::Duration kLongestLifetime = absl::Hours(24 * 366);

// From the columns id, principal, create_time, expire_time and revoked, which come first.
v1::Token ReadToken(const pqxx::row_ref& row) {
  v1::Token token;
  token.set_id(ReadText(row[0]));
  token.set_principal(ReadText(row[1]));
  *token.mutable_create_time() = ToProto(ReadTime(row[2]));
  *token.mutable_expire_time() = ToProto(ReadTime(row[3]));
  token.set_revoked(row[4].as<bool>());
  return token;
}

// Empty if there is none.
v1::Principal Find(Sql& sql, const std::string& name) {
  const pqxx::result found = sql.Run("SELECT body FROM principals WHERE name = $1", name);
  return found.empty() ? v1::Principal() : ReadMessage<v1::Principal>(found[0][0]);
}

absl::Status Check(Sql& sql, const v1::Principal& principal) {
  static const RE2 kName("[a-z0-9][a-z0-9._@-]{0,99}");
  static const RE2 kEmail(R"(|[^\s<>@\pC]+@[^\s<>@\pC]+)");
  const bool person = principal.kind() == v1::PRINCIPAL_KIND_PERSON;
  if (!RE2::FullMatch(principal.name(), kName))
    return InvalidArgument("a name has only lower-case letters, digits, `.`, `_`, `@` and `-`");
  if (Word(principal.kind()).empty())
    return InvalidArgument("say whether it is a person, an agent or a worker");
  if (principal.email().size() > 254 || !RE2::FullMatch(principal.email(), kEmail))
    return InvalidArgument("that is not an email address");
  if (!person && (principal.administrator() || !principal.email().empty()))
    return InvalidArgument("only a person can be an administrator, or have an address");
  if (!principal.sponsor().empty() &&
      (principal.kind() != v1::PRINCIPAL_KIND_AGENT ||
       Find(sql, principal.sponsor()).kind() != v1::PRINCIPAL_KIND_PERSON))
    return InvalidArgument(
        "only an agent has a sponsor, and that must be a person whom the server knows");
  if (!sql.Run("SELECT FROM principals WHERE email = lower($1) AND name <> $2", principal.email(),
               principal.name())
           .empty())
    return absl::AlreadyExistsError("someone else has that address");
  return absl::OkStatus();
}

absl::Status SaveIn(Sql& sql, const v1::Principal& principal, const std::string& by) {
  sql.Lock("principals");
  ABSL_RETURN_IF_ERROR(Check(sql, principal));
  const v1::Principal earlier = Find(sql, principal.name());
  if (earlier.SerializeAsString() == principal.SerializeAsString()) return absl::OkStatus();
  if (!earlier.name().empty() && earlier.kind() != principal.kind())
    return absl::AlreadyExistsError(
        absl::StrCat("`", earlier.name(), "` names a ", Word(earlier.kind()), " already"));
  sql.Run(R"(
      INSERT INTO principals (name, email, body) VALUES ($1, nullif(lower($2), ''), $3) ON CONFLICT (name) DO UPDATE
      SET email = excluded.email, body = $3, oidc_subject = CASE WHEN principals.email = excluded.email THEN principals.oidc_subject END)",
          principal.name(), principal.email(), Bytes{principal.SerializeAsString()});
  return AuditServer(sql, by, "principal_saved",
                     {{"name", principal.name()},
                      {"kind", Word(principal.kind())},
                      {"administrator", principal.administrator()},
                      {"email", TextOrNull(principal.email())},
                      {"sponsor", TextOrNull(principal.sponsor())},
                      {"disabled", principal.disabled()}});
}

absl::StatusOr<v1::Token> CreateTokenIn(Sql& sql, const std::string& principal,
                                        const std::string& hash, absl::Duration lifetime,
                                        const std::string& by) {
  if (!RE2::FullMatch(hash, "[0-9a-f]{64}"))
    return InvalidArgument("`secret_hash` must be a SHA-256 in lower-case hex");
  if (lifetime < absl::Seconds(1) || lifetime > kLongestLifetime)
    return InvalidArgument("a token lasts from a second to a year");
  if (Find(sql, principal).name().empty())
    return NotFound("the server knows nobody called `", FirstLine(principal, 100),
                    "`; add them first");
  const bool added =
      sql.Run(
             "INSERT INTO tokens (hash, id, principal, expire_time) VALUES ($1, 'tok_' || left($1, "
             "12), $2, now() + make_interval(secs => $3)) ON CONFLICT DO NOTHING",
             hash, principal, lifetime)
          .affected_rows() == 1;
  const pqxx::result found = sql.Run(
      "SELECT id, principal, extract(epoch FROM create_time), extract(epoch FROM expire_time), "
      "revoked FROM tokens WHERE hash = $1 AND principal = $2",
      hash, principal);
  if (found.empty()) return absl::AlreadyExistsError("that secret is in use; make another");
  v1::Token token = ReadToken(found[0]);
  if (added) {
    ABSL_RETURN_IF_ERROR(
        AuditServer(sql, by, "api_token_created",
                    {{"token_id", token.id()},
                     {"principal", principal},
                     {"expires_at", AuditTimestamp(FromProto(token.expire_time()))}}));
  }
  return token;
}

}  // namespace

absl::Status AuditServer(Sql& sql, const std::string& by, const std::string& type, Json fields) {
  fields["by"] = by;
  return AppendEvents(sql, std::string(kServerProject), {ProjectEvent(type, fields)});
}

absl::Status PrincipalStore::Bootstrap(const v1::Principal& principal, const std::string& hash,
                                       absl::Duration lifetime) {
  return database_.Transact([&](Sql& sql) -> absl::Status {
    sql.Lock("principals");
    sql.Run("INSERT INTO projects (id, display_name) VALUES ($1, 'server') ON CONFLICT DO NOTHING",
            kServerProject);
    sql.Run("INSERT INTO audit_heads (project_id) VALUES ($1) ON CONFLICT DO NOTHING",
            kServerProject);
    if (!sql.Run("SELECT FROM tokens WHERE hash = $1", hash).empty()) return absl::OkStatus();
    v1::Principal restored = principal;
    restored.set_email(Find(sql, principal.name()).email());
    ABSL_RETURN_IF_ERROR(SaveIn(sql, restored, "(key folder)"));
    return CreateTokenIn(sql, principal.name(), hash, lifetime, "(key folder)").status();
  });
}

absl::StatusOr<Caller> PrincipalStore::Authenticate(const std::string& hash) {
  return database_.Ask<Caller>([&](Sql& sql) -> absl::StatusOr<Caller> {
    const pqxx::result rows = sql.Run(R"(
        SELECT id, name, extract(epoch FROM create_time), extract(epoch FROM expire_time), revoked, expire_time < now(), principals.body, grants.body
        FROM tokens JOIN principals ON name = tokens.principal LEFT JOIN grants ON grants.principal = name
        WHERE hash = $1 OR id = (SELECT token_id FROM console_sessions WHERE hash = $1 AND NOT is_link AND expire_time > now()))",
                                      hash);
    const auto refuse = [](std::string_view why) {
      return absl::UnauthenticatedError(absl::StrCat(
          "the token ", why, "; run `snodo login URL`, or ask an administrator for a new one"));
    };
    if (rows.empty()) return refuse("is not one of this server's");
    Caller caller{.team = true,
                  .principal = ReadMessage<v1::Principal>(rows[0][6]),
                  .token = ReadToken(rows[0])};
    if (caller.token.revoked() || caller.principal.disabled()) return refuse("has been revoked");
    if (rows[0][5].as<bool>()) return refuse("has expired");
    for (const auto row : rows) {
      if (!row[7].is_null()) caller.grants.push_back(ReadMessage<v1::Grant>(row[7]));
    }
    if (caller.principal.administrator()) {
      caller.grants.emplace_back().set_project_id(kServerProject);
      caller.grants.back().set_access(v1::ACCESS_VIEWER);
    }
    return caller;
  });
}

absl::Status PrincipalStore::Save(const v1::Principal& principal, const std::string& by) {
  return database_.Transact([&](Sql& sql) { return SaveIn(sql, principal, by); });
}

absl::Status PrincipalStore::List(const v1::ListPrincipalsRequest& request,
                                  v1::ListPrincipalsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kPrincipalsInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, body FROM principals WHERE $1 IN ('', name) AND number > $2 ORDER BY "
        "number LIMIT $3",
        request.name(), page.after.value_or(0), page.size);
    for (const auto row : rows) *response.add_principals() = ReadMessage<v1::Principal>(row[1]);
    response.set_next_page_token(NextToken(page, rows, 0));
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> PrincipalStore::Recognize(const std::string& email,
                                                      const std::string& subject) {
  return database_.Ask<std::string>([&](Sql& sql) -> absl::StatusOr<std::string> {
    const pqxx::result found = sql.Run(
        "UPDATE principals SET oidc_subject = coalesce(oidc_subject, $2) WHERE email = lower($1) "
        "RETURNING body, oidc_subject = $2",
        email, subject);
    const v1::Principal person =
        found.empty() ? v1::Principal() : ReadMessage<v1::Principal>(found[0][0]);
    if (found.empty() || person.disabled())
      return absl::PermissionDeniedError(
          absl::StrCat(FirstLine(email, 200),
                       " has no account here; an administrator adds one with `snodo admin person "
                       "add NAME --email ADDRESS`"));
    if (found[0][1].as<bool>()) return person.name();
    return absl::PermissionDeniedError(
        "that address was first used by another account at the provider; an administrator can "
        "clear the address and set it again");
  });
}

absl::StatusOr<v1::Token> PrincipalStore::CreateToken(const std::string& principal,
                                                      const std::string& hash,
                                                      absl::Duration lifetime,
                                                      const std::string& by) {
  absl::StatusOr<v1::Token> token;
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    return (token = CreateTokenIn(sql, principal, hash, lifetime, by)).status();
  }));
  return token;
}

absl::Status PrincipalStore::ListTokens(const v1::ListTokensRequest& request,
                                        v1::ListTokensResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kPrincipalsInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT id, principal, extract(epoch FROM create_time), extract(epoch FROM expire_time), "
        "revoked, number FROM tokens WHERE $1 IN ('', principal) AND number > $2 ORDER BY number "
        "LIMIT $3",
        request.principal(), page.after.value_or(0), page.size);
    for (const auto row : rows) *response.add_tokens() = ReadToken(row);
    response.set_next_page_token(NextToken(page, rows, 5));
    return absl::OkStatus();
  });
}

absl::Status PrincipalStore::RevokeToken(const std::string& id, const std::string& by) {
  return database_.Transact([&](Sql& sql) {
    const pqxx::result found =
        sql.Run("SELECT principal, revoked FROM tokens WHERE id = $1 FOR UPDATE", id);
    if (found.empty())
      return NotFound("there is no such token; `snodo admin token list` shows their ids");
    if (found[0][1].as<bool>()) return absl::OkStatus();
    sql.Run("UPDATE tokens SET revoked = true WHERE id = $1", id);
    return AuditServer(sql, by, "api_token_revoked",
                       {{"token_id", id}, {"principal", ReadText(found[0][0])}});
  });
}

}  // namespace snodo
