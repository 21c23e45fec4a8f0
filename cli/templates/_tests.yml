  # Runs in a sandbox, on exactly the commit that would land.
  - validator_id: quality
    validator_type: quality
    evaluation_phase: post_execute
    tooling:
      test_command: {{test_command}}
      timeout: 300

  # If the change edits or deletes tests, their old versions must still pass, or a person decides.
  - validator_id: test_integrity
    validator_type: test_integrity
    evaluation_phase: post_execute
