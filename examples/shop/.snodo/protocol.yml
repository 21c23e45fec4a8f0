# A protocol made only of commands, so it needs no model and no key.
protocol_id: shop
name: Demo shop
initial_mode: producer

execution:
  delivery: local_merge

modes:
  - mode_id: producer
    name: Producer
    tools: [edit, dispatch]
    validators: [spec-length, tests, test_integrity]
    coder: command
    coder_config:
      command: sh coder.sh

validators:
  - validator_id: spec-length
    validator_type: command
    evaluation_phase: pre_execute
    tooling:
      command: test "$(wc -w)" -ge 3
      on_failure: warn

  - validator_id: tests
    validator_type: quality
    evaluation_phase: post_execute
    tooling:
      test_command: sh tests/run.sh

  - validator_id: test_integrity
    validator_type: test_integrity
    evaluation_phase: post_execute

global_constraints:
  - constraint_id: no_secrets
    description: Credentials stay out of the repository.
    expression: no added line looks like a key or a password
    predicate: no_secrets_in_diff

protected_paths: [coder.sh]
