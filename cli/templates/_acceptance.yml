  - validator_id: acceptance
    validator_type: acceptance
    evaluation_phase: post_execute
    severity_cap: warn
    tools: [read_file, read_file_lines, list_files, git_show, git_log, read_diff_between_refs]
    criteria:
      - The change meets each of the task's acceptance criteria that can be checked from the code.
