name: Maestro's checks
description: Runs the gates and the contract check on a pull request, with no model. Check it out with `fetch-depth` 0.
inputs:
  base:
    description: The commit to compare with.
    default: ${{ github.event.pull_request.base.sha }}
  prove:
    description: Whether the tests must also prove the change.
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false
    - name: Install Maestro
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: sh "$GITHUB_ACTION_PATH/../install.sh"
    - name: Gates and contracts
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        PROVE: ${{ inputs.prove }}
      run: |
        flags=()
        if [ "$PROVE" = true ]; then flags+=(--prove); fi
        code=0
        maestro gates --base "$BASE" --sandbox auto "${flags[@]}" || code=$?
        maestro contracts check --base "$BASE" || code=$?
        exit "$code"
