  - validator_id: architecture
    validator_type: architecture
    evaluation_phase: pre_execute
    tools: [read_file, list_files]
    criteria:
      - The work fits the design that the code already has, or the task says why it departs from it.
      - Each part keeps one job, and logic that exists is reused instead of written again.
      - No part comes to depend on another's internals, and no dependency runs in a circle.
