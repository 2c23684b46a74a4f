app:
  start: python -m api.server
  url: http://localhost:8123
  step_timeout: 2
