# For each execution agent. The budget is the whole trial's, and there is still no network.
filesystem: { allow: ["**"] }
commands: { allow: ["*"] }
rollback: false
dangerous_code: allow
human_gate:
  - { action_pattern: "DELETE > 500 lines", requires_approval: false }
