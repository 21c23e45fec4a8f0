# One person runs the whole loop, and work that passes lands on their branch.
protocol_id: solo
name: Solo developer
version: 1.0.0
metadata:
  template_name: solo

initial_mode: producer
disagreement_policy: unanimous

execution:
  delivery: local_merge
  max_recovery_depth: 3

modes:
  - mode_id: producer
    name: Producer
    description: Plans, writes, checks and lands the work.
    tools: [read, edit, write, decide, dispatch, test, validate, review, approve, commit, merge, pr, plan, queue]
    validators: [security, architecture, meta-spec, quality, test_integrity, acceptance]
    concurrency: 1

validators:
{{security}}
    check_tool_access: true

{{architecture}}
    scope: wave

{{meta_spec}}

{{tests}}

{{acceptance}}

global_constraints:
{{no_secrets}}

# Paths that no task may change, such as "docs/decisions/**".
protected_paths: []
