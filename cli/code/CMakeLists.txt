# `snodo code`. It must start fast, so nothing here may make it load gRPC.
snodo_library(snodo_code_settings settings snodo_config)
snodo_library(snodo_code_tree tree snodo_code_settings snodo_checkout snodo_agent)
snodo_library(snodo_code_record record snodo_code_tree snodo_code_screen)
snodo_library(snodo_code_tools tools snodo_code_tree)
snodo_library(snodo_code_screen screen snodo_shell snodo_agent edit cmark-gfm-extensions cmark-gfm)
snodo_library(snodo_code_session session snodo_code_record snodo_code_tools snodo_code_screen)
snodo_library(snodo_code_commands commands snodo_code_session)
snodo_program(snodo-code snodo_code_commands)
