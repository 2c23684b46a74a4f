# Copy to .github/workflows/, and fill in OWNER, COMMIT and the model.
name: Maestro
on:
  issues:
    types: [labeled]
permissions:
  contents: write
  pull-requests: write
  issues: read
jobs:
  pull-request:
    if: github.event.label.name == 'maestro'
    runs-on: ubuntu-latest
    concurrency: maestro-${{ github.event.issue.number }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/maestro/deploy/actions/issue@COMMIT
        with:
          model: anthropic/NAME
          max-cost: "5"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
