  - validator_id: security
    validator_type: security
    evaluation_phase: pre_execute
    tools: [read_file, list_files]
    criteria:
      - The work opens no vulnerability, such as injection, path traversal or a leaked credential.
      - Input from outside the program is checked before it is trusted.
      - No authentication or permission check is removed, weakened or bypassed.
