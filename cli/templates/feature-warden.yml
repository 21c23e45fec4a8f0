# A feature that is complete, and that stays inside what was asked for.
protocol_id: feature-warden
name: Feature warden
version: 1.0.0
metadata:
  template_name: feature-warden

initial_mode: producer
# Under `any`, the tests' pass would outvote every warning from `containment`.
disagreement_policy: unanimous

execution:
  delivery: local_merge
  max_recovery_depth: 3

modes:
  - mode_id: producer
    name: Producer
    description: Builds one feature at a time.
    tools: [edit, plan, write, dispatch, test, validate, commit]
    validators: [feature-scope, quality, test_integrity, containment]

validators:
  - validator_id: feature-scope
    validator_type: planning
    evaluation_phase: pre_execute
    severity_cap: warn
    criteria:
      - The parts that make up the feature can be listed from the task, so that one left out would
        be noticed.

{{tests}}

  - validator_id: containment
    validator_type: llm
    evaluation_phase: post_execute
    severity_cap: warn
    tools: [read_file, read_file_lines, list_files]
    criteria:
      - Every part that the task names is built and can be reached. None is a stub.
      - Nothing is built or changed that the feature does not need.
      - What worked before still works the same, unless the task says otherwise.

global_constraints:
{{no_secrets}}
