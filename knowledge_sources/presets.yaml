# The programs that `--agent NAME` knows. `presets.py` describes the keys.
#
# Each script turns the program's own questions and sandbox off: nobody is there to answer, and Maestro confines it.
# $MAESTRO_AGENT_MODEL is empty unless a model is named.

claude:
  script: >-
    claude --print --verbose --output-format stream-json --permission-mode bypassPermissions
    ${MAESTRO_AGENT_MODEL:+--model "$MAESTRO_AGENT_MODEL"} < "$MAESTRO_PROMPT_FILE"
  env: [IS_SANDBOX=1, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1]
  install: npm install -g @anthropic-ai/claude-code
  advice: With a subscription, `claude setup-token` prints the first.
  logins:
    - &anthropic_token
      variable: CLAUDE_CODE_OAUTH_TOKEN
      provider: anthropic
      hosts: [api.anthropic.com]
      address_variables: [ANTHROPIC_BASE_URL]
    - { <<: *anthropic_token, variable: ANTHROPIC_AUTH_TOKEN }
    - { <<: *anthropic_token, variable: ANTHROPIC_API_KEY }

codex:
  script: |
    mkdir -p "$HOME/.codex"
    [ -z "$OPENAI_BASE_URL" ] || printf "openai_base_url = '%s'\n" "$OPENAI_BASE_URL" > "$HOME/.codex/config.toml"
    codex exec --json --sandbox danger-full-access --skip-git-repo-check --ephemeral \
      ${MAESTRO_AGENT_MODEL:+--model "$MAESTRO_AGENT_MODEL"} - < "$MAESTRO_PROMPT_FILE"
  install: npm install -g @openai/codex
  advice: The admin console of a ChatGPT Business or Enterprise workspace gives the first.
  logins:
    - variable: CODEX_ACCESS_TOKEN
      provider: openai
      hosts: [chatgpt.com, auth.openai.com]
      address_variables: [OPENAI_BASE_URL]
    - &codex_key
      variable: CODEX_API_KEY
      provider: openai
      hosts: [api.openai.com]
      address_variables: [OPENAI_BASE_URL]
    - { <<: *codex_key, variable: OPENAI_API_KEY, lent_as: CODEX_API_KEY }

gemini:
  script: |
    mkdir -p "$HOME/.gemini"
    printf '{"security": {"auth": {"selectedType": "%s"}}, "privacy": {"usageStatisticsEnabled": false}}' \
      "$GEMINI_DEFAULT_AUTH_TYPE" > "$HOME/.gemini/settings.json"
    gemini --skip-trust --approval-mode yolo --output-format stream-json \
      ${MAESTRO_AGENT_MODEL:+--model "$MAESTRO_AGENT_MODEL"} --prompt "Do the job above." < "$MAESTRO_PROMPT_FILE"
  install: npm install -g @google/gemini-cli
  advice: The first is the access token of a Google account with Gemini Code Assist.
  logins:
    - variable: GOOGLE_CLOUD_ACCESS_TOKEN
      provider: gemini
      hosts: [cloudcode-pa.googleapis.com, www.googleapis.com, oauth2.googleapis.com]
      env: [GOOGLE_GENAI_USE_GCA=true, GEMINI_DEFAULT_AUTH_TYPE=oauth-personal]
      if_set: [GOOGLE_CLOUD_PROJECT]
    - variable: GEMINI_API_KEY
      provider: gemini
      hosts: [generativelanguage.googleapis.com]
      env: [GEMINI_DEFAULT_AUTH_TYPE=gemini-api-key]
      address_variables: [GOOGLE_GEMINI_BASE_URL]

aider:
  script: |
    printf '[user]\nname = Maestro\nemail = maestro@localhost\n' > "$HOME/.gitconfig"  # or it writes to .git
    aider --model "$MAESTRO_AGENT_MODEL" --message-file "$MAESTRO_PROMPT_FILE" --yes-always --no-detect-urls \
      --no-auto-commits --no-dirty-commits --no-gitignore --no-auto-lint --no-pretty --no-stream --no-analytics \
      --no-check-update --no-show-model-warnings --no-show-release-notes \
      --chat-history-file "$HOME/chat.md" --input-history-file "$HOME/input"
    code=$?
    rm -rf .aider.tags.cache.*
    exit $code
  env: [LITELLM_LOCAL_MODEL_COST_MAP=True, COLUMNS=1000]
  install: uv tool install aider-chat
  any_provider: true
  logins: &keys
    - &anthropic_key
      variable: ANTHROPIC_API_KEY
      provider: anthropic
      hosts: [api.anthropic.com]
      address_variables: [ANTHROPIC_BASE_URL, ANTHROPIC_API_BASE]
      model: anthropic/claude-sonnet-5-5
    - &openai_key
      variable: OPENAI_API_KEY
      provider: openai
      hosts: [api.openai.com]
      address_variables: [OPENAI_BASE_URL, OPENAI_API_BASE]
      model: openai/gpt-5.5
    - &gemini_key
      variable: GEMINI_API_KEY
      provider: gemini
      hosts: [generativelanguage.googleapis.com]
      address_variables: [GEMINI_API_BASE]
      model: gemini/gemini-3.5-flash
    - &deepseek_key
      variable: DEEPSEEK_API_KEY
      provider: deepseek
      hosts: [api.deepseek.com]
      address_variables: [DEEPSEEK_API_BASE]
      model: deepseek/deepseek-v4-pro
    - &openrouter_key
      variable: OPENROUTER_API_KEY
      provider: openrouter
      hosts: [openrouter.ai]
      address_variables: [OPENROUTER_API_BASE]
      model: openrouter/anthropic/claude-sonnet-5.5

mini:
  script: |
    mini --yolo --exit-immediately --model "$MAESTRO_AGENT_MODEL" --output "$HOME/trajectory.json" \
      --task "$(cat "$MAESTRO_PROMPT_FILE")"
    code=$?
    echo
    [ ! -f "$HOME/trajectory.json" ] || tr -d '\n' < "$HOME/trajectory.json"
    exit $code
  env: [MSWEA_CONFIGURED=true, MSWEA_COST_TRACKING=ignore_errors, LITELLM_LOCAL_MODEL_COST_MAP=True]
  install: uv tool install mini-swe-agent
  any_provider: true
  logins: *keys

opencode:
  script: opencode run --auto --format json --model "$MAESTRO_AGENT_MODEL" --title Maestro < "$MAESTRO_PROMPT_FILE"
  env: [OPENCODE_DISABLE_AUTOUPDATE=true, OPENCODE_DISABLE_MODELS_FETCH=true, OPENCODE_DISABLE_LSP_DOWNLOAD=true]
  install: npm install -g opencode-ai
  advice: The first is the key of OpenCode Zen or Go.
  any_provider: true
  logins:
    - &opencode_key
      variable: OPENCODE_API_KEY
      provider: opencode
      hosts: [opencode.ai]
      model: opencode/claude-sonnet-5-5
    - { <<: *opencode_key, provider: opencode-go }
    - *anthropic_key
    - *openai_key
    - { <<: *gemini_key, provider: google, lent_as: GOOGLE_GENERATIVE_AI_API_KEY, model: google/gemini-3.5-flash }
    - *deepseek_key
    - *openrouter_key
