  - constraint_id: no_secrets
    description: Credentials stay out of the repository.
    expression: no added line looks like a key or a password
    predicate: no_secrets_in_diff
