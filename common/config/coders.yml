# The coders that snodo knows. They are written as in config.yml, whose `coders` replaces any of
# their keys; docs/coders.md says what each key means. Each is told to ask for no permission and to
# start no sandbox of its own, because it runs in ours.
coders:
  claude-cli:
    program: claude
    install_hint: npm install -g @anthropic-ai/claude-code
    arguments: [-p, --output-format, stream-json, --verbose, --permission-mode, bypassPermissions,
                --no-session-persistence]
    model_arguments: [--model, "{model}"]
    version_arguments: [--version]
    environment: [CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1, DISABLE_AUTOUPDATER=1, DISABLE_TELEMETRY=1]
    credential_paths: [.claude/.credentials.json]
    credential_variables: [CLAUDE_CODE_OAUTH_TOKEN]
    folder_variables: [CLAUDE_CONFIG_DIR=.claude]
    hosts: [api.anthropic.com, platform.claude.com]
    key_formats: [anthropic]
    key_model: claude-sonnet-5-6
    key_arguments: [--model, "{model}"]
    key_environment: ["ANTHROPIC_BASE_URL={base_url}", "ANTHROPIC_API_KEY={key}",
                      "CLAUDE_CODE_MAX_OUTPUT_TOKENS={max_tokens}"]
    usage_event: result
    input_tokens: [/usage/input_tokens, /usage/cache_creation_input_tokens, /usage/cache_read_input_tokens]
    output_tokens: [/usage/output_tokens]

  codex-cli:
    program: codex
    install_hint: npm install -g @openai/codex
    arguments: [exec, --json, --sandbox, danger-full-access, --skip-git-repo-check, --ephemeral]
    model_arguments: [--model, "{model}"]
    version_arguments: [--version]
    files:
      - |
        .codex/config.toml=check_for_update_on_startup = false
        approval_policy = "never"
        web_search = "disabled"
        analytics.enabled = false
        features = {apps = false, plugins = false}
    credential_paths: [.codex/auth.json]
    folder_variables: [CODEX_HOME=.codex]
    hosts: [chatgpt.com, auth.openai.com, api.openai.com]
    key_formats: [openai_responses, openai]
    key_model: gpt-6-luna
    key_arguments: [--model, "{model}", --profile, snodo]
    key_environment: ["SNODO_GATEWAY_KEY={key}"]
    key_files:
      - |
        .codex/snodo.config.toml=model_provider = "snodo"
        model_providers.snodo = {name = "snodo", base_url = "{base_url}/v1", env_key = "SNODO_GATEWAY_KEY"}
    usage_event: turn.completed
    input_tokens: [/usage/input_tokens]
    output_tokens: [/usage/output_tokens]

  gemini-cli:
    program: gemini
    install_hint: npm install -g @google/gemini-cli
    arguments: [--output-format, stream-json, --approval-mode, yolo, --skip-trust]
    model_arguments: [--model, "{model}"]
    version_arguments: [--version]
    files:
      - >-
        .gemini/settings.json={"security": {"auth": {"selectedType": "oauth-personal"}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false}}
    credential_paths: [.gemini/oauth_creds.json]
    folder_variables: [GEMINI_CLI_HOME=.]
    hosts: [cloudcode-pa.googleapis.com, oauth2.googleapis.com, www.googleapis.com]
    key_formats: [gemini]
    key_model: gemini-3.8-flash
    key_arguments: [--model, "{model}"]
    key_environment: ["GOOGLE_GEMINI_BASE_URL={base_url}", "GEMINI_API_KEY={key}"]
    key_files:
      - >-
        .gemini/settings.json={"security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false}}
    usage_event: result
    input_tokens: [/stats/input_tokens]
    output_tokens: [/stats/output_tokens]

  opencode-cli: &opencode
    program: opencode
    install_hint: npm install -g opencode-ai
    arguments: [run, --dir, "{folder}", --format, json, --auto, --title, snodo]
    model_arguments: [--model, "{model}"]
    version_arguments: [--version]
    environment: [OPENCODE_DISABLE_AUTOUPDATE=1, OPENCODE_DISABLE_MODELS_FETCH=1, OPENCODE_DISABLE_LSP_DOWNLOAD=1,
                  npm_config_offline=true]
    files:
      - '.config/opencode/opencode.json={"share": "disabled", "snapshot": false, "permission": "allow"}'
    credential_paths: [.local/share/opencode/auth.json]
    folder_variables: [XDG_DATA_HOME=.local/share]
    hosts: [opencode.ai, api.anthropic.com, api.openai.com, auth.openai.com, chatgpt.com,
            api.githubcopilot.com, generativelanguage.googleapis.com, openrouter.ai, api.deepseek.com]
    key_formats: [anthropic, openai, openai_responses, gemini]
    key_model: claude-sonnet-5-6
    key_arguments: [--model, "snodo-{format}/{model}"]
    key_environment:
      - OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX={max_tokens}
      - >-
        OPENCODE_CONFIG_CONTENT={"provider": {
        "snodo-anthropic": {"npm": "@ai-sdk/anthropic", "models": {"{model}": {}},
        "options": {"baseURL": "{base_url}/v1", "apiKey": "{key}"}},
        "snodo-openai": {"npm": "@ai-sdk/openai-compatible", "models": {"{model}": {}},
        "options": {"baseURL": "{base_url}/v1", "apiKey": "{key}"}},
        "snodo-openai_responses": {"npm": "@ai-sdk/openai", "models": {"{model}": {}},
        "options": {"baseURL": "{base_url}/v1", "apiKey": "{key}"}},
        "snodo-gemini": {"npm": "@ai-sdk/google", "models": {"{model}": {}},
        "options": {"baseURL": "{base_url}/v1beta", "apiKey": "{key}"}}}}
    usage_event: step_finish
    input_tokens: [/part/tokens/input, /part/tokens/cache/read, /part/tokens/cache/write]
    output_tokens: [/part/tokens/output, /part/tokens/reasoning]

  opencode:
    <<: *opencode
    server_arguments: [serve, --port, "4096"]
    server_ready: listening on
    arguments: [run, --attach, "http://127.0.0.1:4096", --dir, "{folder}", --format, json, --auto, --title, snodo]
    # Once attached, `run` exits 0 whatever happened, and before it has printed the last events.
    closing_arguments:
      - db
      - >-
        SELECT json_object('type', 'usage', 'part', json_object('tokens', data -> 'tokens')) AS report FROM message
        UNION ALL SELECT 'session failed: ' || (data -> 'error')
        FROM (SELECT data FROM message ORDER BY time_created DESC LIMIT 1) WHERE data -> 'error' IS NOT NULL
    usage_event: usage
    failure_pattern: "^session failed: "

  agy:
    program: agy
    install_hint: install Antigravity CLI with Google's installer
    arguments: [--output-format, json, --dangerously-skip-permissions, --print-timeout, "{timeout}s", -p, "{prompt}"]
    model_arguments: [--model, "{model}"]
    version_arguments: [--version]
    prints_progress: false
    failure_pattern: '"status":\s*"ERROR"'
    credential_paths: [.gemini/antigravity-cli/antigravity-oauth-token]
    hosts: [cloudcode-pa.googleapis.com, daily-cloudcode-pa.googleapis.com, oauth2.googleapis.com,
            www.googleapis.com]
    key_formats: [gemini]
    key_model: gemini-3.8-flash
    key_arguments: [--model, "{model}"]
    key_environment: ["GOOGLE_GEMINI_BASE_URL={base_url}", "GEMINI_API_KEY={key}"]
    key_files: ['.gemini/antigravity-cli/settings.json={"modelProvider": "gemini"}']
