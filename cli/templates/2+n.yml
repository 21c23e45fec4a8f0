# Two people and many judges, with hard limits on scope, tests and secrets.
protocol_id: 2+n
name: Two people, many judges
version: 1.0.0
metadata:
  template_name: 2+n

initial_mode: producer
disagreement_policy: unanimous

# With no `delivery`, passed work waits on its own branch for `snodo task land`.
execution:
  max_recovery_depth: 3

modes:
  - mode_id: producer
    name: Producer
    description: Plans, writes and tests changes, and cannot land them.
    tools: [edit, dispatch, test, validate, plan, write]
    validators: [security, architecture, conventions, meta-spec, protocol_adherence, quality, test_integrity, acceptance]
    transitions:
      ready_for_review: reviewer

  - mode_id: reviewer
    name: Reviewer
    description: Judges finished changes and lands them, and cannot write them.
    tools: [review, approve, merge, pr]
    validators: [security, architecture, quality, meta-spec]
    transitions:
      approved: complete
      changes_requested: producer

validators:
{{security}}
      - None of the OWASP Top Ten is introduced, including weak cryptography, unsafe
        deserialisation and requests to addresses that a user controls.

{{architecture}}
      - The SOLID principles hold where they apply. A subtype can stand in for its base, and no
        caller depends on more of an interface than it uses.

  - validator_id: conventions
    validator_type: conventions
    evaluation_phase: pre_execute
    criteria:
      - Names that the task introduces say what the thing is for, in the project's style.
      - Behaviour that users see is to be documented.
      - It is clear how the work will be tested.

{{meta_spec}}

{{protocol_adherence}}

{{tests}}

{{acceptance}}

global_constraints:
  - constraint_id: files_in_scope
    description: Tasks stay inside the project's own folders.
    expression: every changed path matches one of scope_paths
    predicate: files_in_scope
    params:
      scope_paths: {{scope_paths}}

  - constraint_id: tests_exist
    description: A source file that changes has a test file.
    expression: the test file named by the two patterns exists
    predicate: tests_exist_for_modified
    severity: {{tests_severity}}
    params:
      test_dir_pattern: {{test_dir_pattern}}
      test_name_pattern: {{test_name_pattern}}

{{no_secrets}}
