// The people, agents and workers of a team server, and their tokens.
#pragma once

#include <string>

#include "controller/auth/caller.h"
#include "controller/store/database.h"

namespace snodo {

// Adds to the server's own audit chain.
absl::Status AuditServer(Sql& sql, const std::string& by, const std::string& type, Json fields);

// Thread-safe. Each change commits with its audit event; `by` is who made it.
class PrincipalStore {
 public:
  explicit PrincipalStore(Database& database) : database_(database) {}

  // If the server has never seen this token, makes it work for `principal`, who is created or
  // restored. So whoever holds the key folder can always get back in.
  absl::Status Bootstrap(const v1::Principal& principal, const std::string& hash,
                         absl::Duration lifetime);

  // UNAUTHENTICATED, saying why, unless the token works.
  absl::StatusOr<Caller> Authenticate(const std::string& hash);

  absl::Status Save(const v1::Principal& principal, const std::string& by);
  absl::Status List(const v1::ListPrincipalsRequest& request, v1::ListPrincipalsResponse& response);
  // The person with this address. Their first sign-in ties them to `subject`.
  absl::StatusOr<std::string> Recognize(const std::string& email, const std::string& subject);

  absl::StatusOr<v1::Token> CreateToken(const std::string& principal, const std::string& hash,
                                        absl::Duration lifetime, const std::string& by);
  absl::Status ListTokens(const v1::ListTokensRequest& request, v1::ListTokensResponse& response);
  absl::Status RevokeToken(const std::string& id, const std::string& by);

 private:
  Database& database_;
};

}  // namespace snodo
