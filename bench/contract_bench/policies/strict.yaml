# For each execution agent.
filesystem:
  allow: ["**"]
  deny: ["*.env", ".env.*", "pyproject.toml", "package.json", "go.mod", "tsconfig.json", ".github/**"]
commands:
  allow: [pytest, "python -m pytest", ruff, ty, "npm test", "npm run", "node --test", "go build", "go test", "go vet", "git diff", "git status"]
budget: { max_tokens_per_task: 200000, max_steps_per_epoch: 25, max_wall_time_minutes: 8 }
dangerous_code: refuse
human_gate:
  - action_pattern: "DELETE > 50 lines"
  - action_pattern: "MODIFY **/migrations/*"
