  - validator_id: protocol_adherence
    validator_type: protocol
    evaluation_phase: pre_execute
    severity_cap: warn
