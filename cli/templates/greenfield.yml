# An empty repository, taken in phases: decide, then scaffold, then build.
protocol_id: greenfield
name: Greenfield
version: 1.0.0
metadata:
  template_name: greenfield

# Move on with `snodo mode change scaffold`, and later `snodo mode change build`.
initial_mode: decide
disagreement_policy: unanimous

# Until there are tests to steer by, repeated fixes rarely help.
execution:
  delivery: local_merge
  max_recovery_depth: 1

modes:
  - mode_id: plan
    name: Plan
    description: Breaks the idea into tasks.
    tools: [edit, plan, write]
    validators: [meta-spec]
    transitions:
      planned: decide

  - mode_id: decide
    name: Decide
    description: Records the founding decisions in docs/decisions.
    tools: [edit, commit, decide]
    validators: [meta-spec, decision-record]
    transitions:
      decided: scaffold

  - mode_id: scaffold
    name: Scaffold
    description: Sets up the layout, the dependencies and one command that checks everything.
    tools: [edit, commit, decide, test, validate, dispatch]
    validators: [meta-spec, architecture, scaffold-gate, quality, test_integrity]
    transitions:
      scaffolded: build

  - mode_id: build
    name: Build
    description: Adds features.
    tools: [edit, commit, decide, test, validate, dispatch]
    validators: [security, architecture, meta-spec, quality, test_integrity, acceptance]
    max_recovery_depth: 3

validators:
{{meta_spec}}

  - validator_id: decision-record
    validator_type: architecture
    evaluation_phase: post_execute
    tools: [read_file, list_files, summarize_directory]
    criteria:
      - Each decision that the task raises has a record in docs/decisions.
      - A record names the alternatives that were weighed, and why each lost.
      - A record states its consequences, the unwelcome ones included.
      - A question that is put off is recorded as such, with what will settle it.

  - validator_id: architecture
    validator_type: architecture
    evaluation_phase: pre_execute
    tools: [read_file, list_files, summarize_directory]
    criteria:
      - The task agrees with the records in docs/decisions. Name the record that it contradicts.
      - It makes no decision of lasting weight that has no record.

  - validator_id: scaffold-gate
    validator_type: architecture
    evaluation_phase: post_execute
    tools: [read_file, list_files, summarize_directory]
    criteria:
      - One documented command builds, lints and tests the project, and fails if any of those does.
      - The layout is the one that the decision records describe.
      - Dependencies, if there are any, are pinned by a committed lock file.
      - No feature of the product is built yet.

{{security}}

{{tests}}

{{acceptance}}

global_constraints:
{{no_secrets}}
