  # Its warnings make snodo reword the spec, at most twice, before a person is asked.
  - validator_id: meta-spec
    validator_type: architecture
    evaluation_phase: pre_execute
    judges_spec: true
    criteria:
      - The spec says what must be true afterwards, clearly enough to tell when the work is done.
      - It gives goals and limits, and leaves the implementation to the coder. Signatures, names,
        required values, examples and error messages are limits, and are welcome.
      - If more than about 40% of the spec is the literal code to be written, that is a blocker.
