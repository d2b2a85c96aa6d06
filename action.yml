name: repro-audit
description: Find what stops this repository's environment from being rebuilt exactly, and fail on Critical findings.
branding:
  icon: lock
  color: green

inputs:
  path:
    description: The folder to audit.
    default: .
  fail-on:
    description: The mildest tier that fails the step, which is critical, high, medium or never.
    default: critical

runs:
  using: composite
  steps:
    - name: Audit the repository
      shell: bash
      # Inputs travel as variables, so that no shell reads them as code.
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
      run: bash "$GITHUB_ACTION_PATH/action.sh"
