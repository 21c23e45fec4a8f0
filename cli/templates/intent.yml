# A rough wish is reworded into a spec, built, and landed if the tests pass.
protocol_id: intent
name: From intent to spec
version: 1.0.0
metadata:
  template_name: intent

initial_mode: producer
disagreement_policy: unanimous

execution:
  delivery: local_merge
  max_recovery_depth: 3

modes:
  - mode_id: producer
    name: Producer
    description: Turns a wish into a spec, and the spec into a change.
    tools: [edit, plan, write, dispatch, test, validate, commit]
    validators: [spec-manners, quality, test_integrity]

validators:
  # Its warnings make snodo reword the spec, at most twice, before a person is asked.
  - validator_id: spec-manners
    validator_type: planning
    evaluation_phase: pre_execute
    severity_cap: warn
    judges_spec: true
    criteria:
      - The spec names the outcome that is wanted.
      - It says how to tell that the outcome has been reached.
      - It makes clear how far the work should go.
      - It does not dictate the code.

{{tests}}

global_constraints:
  - constraint_id: files_in_scope
    description: Narrow this to the folders that tasks may change.
    expression: every changed path matches one of scope_paths
    predicate: files_in_scope
    params:
      scope_paths: ["**"]

{{no_secrets}}
