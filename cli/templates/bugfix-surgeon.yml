# The smallest change that mends a defect, with a test that fails without it.
protocol_id: bugfix-surgeon
name: Bugfix surgeon
version: 1.0.0
metadata:
  template_name: bugfix-surgeon

initial_mode: producer
disagreement_policy: unanimous

execution:
  delivery: local_merge
  max_recovery_depth: 3

modes:
  - mode_id: producer
    name: Producer
    description: Mends one defect at a time.
    tools: [edit, dispatch, test, validate, commit]
    validators: [triage, quality, test_integrity, minimal-diff]

validators:
  - validator_id: triage
    validator_type: llm
    evaluation_phase: pre_execute
    severity_cap: warn
    criteria:
      - Pass every report, however brief. In the justification, put on record the symptom and what
        should happen instead.

{{tests}}
    tooling:
      # The change must also bring a test that fails on the code as it was.
      fail_before: true

  - validator_id: minimal-diff
    validator_type: llm
    evaluation_phase: post_execute
    severity_cap: warn
    tools: [read_file, read_file_lines]
    criteria:
      - The change removes the cause of the defect, and not only the symptom that was reported.
      - It is no larger than that needs, tests aside.
      - It has no unrelated edit, such as a renaming, a reformatting or a new feature.

global_constraints:
{{no_secrets}}

protected_paths: ["docs/decisions/**", "docs/adr/**"]
