name: Maestro, from an issue to a pull request
description: Carries out the issue that was labelled, and opens a pull request. Give it the model's key in `env`.
inputs:
  model:
    description: Any litellm name, such as anthropic/NAME.
    required: true
  max-cost:
    description: The run never spends more US dollars.
    default: "5"
  token:
    description: It needs write access to contents and pull requests. The job's own token starts no CI on what it pushes.
    default: ${{ github.token }}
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
    - name: Run
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        ISSUE: ${{ github.event.issue.number }}
        MODEL: ${{ inputs.model }}
        MAX_COST: ${{ inputs.max-cost }}
      run: maestro run --issue "$ISSUE" --pr --model "$MODEL" --max-cost "$MAX_COST"
    - name: Keep the run, so that its branch is not lost
      if: failure()
      shell: bash
      run: maestro export --output "$RUNNER_TEMP/maestro-run.zip" || echo "There is no run to keep."
    - if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: maestro-run
        path: ${{ runner.temp }}/maestro-run.zip
        if-no-files-found: ignore
