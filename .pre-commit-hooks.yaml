- id: maestro-gates
  name: Maestro gates
  description: Runs every enabled gate on what this commit changes.
  entry: maestro gates --staged
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
- id: maestro-secretscan
  name: Maestro secret scan
  description: Refuses a commit that adds a credential.
  entry: maestro gates --staged --only secretscan
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
