# Copy to .github/workflows/ in a fork of Keras, and set the repository variable RNNCONFORM to
# what pip should install, such as git+https://example.com/rnnconform@COMMIT.
name: RNN conformance
on:
  pull_request:
    paths: ["keras/src/**"]
permissions:
  contents: read
env:
  RNNCONFORM: ${{ vars.RNNCONFORM }}

jobs:
  baseline:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: source
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$RNNCONFORM"
      # Status 1 means that the base has faults of its own, which is what a baseline is for.
      - run: >
          GITHUB_ACTIONS=false rnnconform run --keras-src source --shrink-seconds 0
          --out base || test $? = 1
      - uses: actions/upload-artifact@v4
        with:
          name: base
          path: base/results.json

  shard:
    needs: baseline
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [1, 2, 3]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
        with:
          path: source
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$RNNCONFORM"
      - uses: actions/download-artifact@v4
        with:
          name: base
          path: base
      # The merge gives the verdict and the annotations.
      - run: >
          GITHUB_ACTIONS=false rnnconform run --keras-src source --baseline base/results.json
          --shard "$SHARD/3" --out shard || test $? = 1
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard/results.json

  verdict:
    needs: shard
    if: ${{ !cancelled() }} # a skipped job would count as a pass
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$RNNCONFORM"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
      - run: rnnconform merge shard-*/results.json
      - if: ${{ !cancelled() }}
        run: cat rnnconform-report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: rnnconform-report
