snodo_program(snodo-runner snodo_link snodo_sandbox absl::log_initialize)
