# Duties are separated: a producer writes, and a reviewer lands with `snodo task land`.
protocol_id: default
name: Team
version: 1.0.0
metadata:
  template_name: team

initial_mode: producer
disagreement_policy: unanimous

# With no `delivery`, passed work waits on its own branch.
execution:
  max_recovery_depth: 3

modes:
  - mode_id: producer
    name: Producer
    description: Writes and tests changes, and cannot land them.
    tools: [edit, dispatch, test, validate]
    validators: [security, architecture, meta-spec, protocol_adherence, quality, test_integrity, acceptance]
    transitions:
      ready_for_review: reviewer

  - mode_id: reviewer
    name: Reviewer
    description: Judges finished changes and lands them, and cannot write them.
    tools: [review, approve, merge, pr]
    validators: [security]
    transitions:
      approved: complete
      changes_requested: producer

  - mode_id: planner
    name: Planner
    description: Breaks an intent into tasks.
    tools: [plan, write]
    validators: [intent_clarity, intent_scope, agile_conformance, value_increment, completeness]
    transitions:
      plan_ready: producer

validators:
{{security}}

{{architecture}}

{{meta_spec}}

{{protocol_adherence}}

{{tests}}

{{acceptance}}

  - validator_id: intent_clarity
    validator_type: planning
    criteria:
      - Two readers of the intent would expect the same result.

  - validator_id: intent_scope
    validator_type: planning
    criteria:
      - The intent has one goal, and says what lies outside it.

  - validator_id: agile_conformance
    validator_type: planning
    criteria:
      - The work is cut into steps that can each be finished, tested and reviewed alone.

  - validator_id: value_increment
    validator_type: planning
    criteria:
      - Each step leaves the product working, and gives someone something that they can use.

  - validator_id: completeness
    validator_type: planning
    criteria:
      - Together the steps achieve the whole intent, with its tests, documentation and migrations.

global_constraints:
{{no_secrets}}
