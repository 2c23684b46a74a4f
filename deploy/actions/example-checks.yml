# Copy to .github/workflows/, and fill in OWNER and COMMIT.
name: Checks
on: pull_request
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/maestro/deploy/actions/checks@COMMIT
        with:
          prove: "true"
