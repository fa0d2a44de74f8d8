name: rnnconform
description: Gates a pull request to Keras on what it changes about recurrent layers.

inputs:
  tier:
    description: smoke, gate or full.
    default: gate
  python-version:
    description: The Python that runs the cases.
    default: "3.14"

runs:
  using: composite
  steps:
    - uses: actions/checkout@v4
      with:
        ref: ${{ github.event.pull_request.base.sha || github.sha }}
        path: .rnnconform/before
        persist-credentials: false
    - uses: actions/checkout@v4
      with:
        path: .rnnconform/after
        persist-credentials: false
    - uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.ci/gate" install
    # A run on a branch saves the baseline that its pull requests then restore.
    - uses: actions/cache@v4
      with:
        path: .rnnconform/baseline
        key: rnnconform-${{ inputs.tier }}-${{ steps.install.outputs.key }}
    - uses: actions/cache@v4
      with:
        path: .rnnconform/cache
        key: rnnconform-xla-${{ steps.install.outputs.key }}
        restore-keys: rnnconform-xla-
    - shell: bash
      env:
        TIER: ${{ inputs.tier }}
      run: bash "$GITHUB_ACTION_PATH/.ci/gate" run
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: rnnconform-report
        path: rnnconform-report
