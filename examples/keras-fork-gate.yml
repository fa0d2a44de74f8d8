# Copy this to .github/workflows/ in a fork of Keras. In `uses`, name the repository that holds
# rnnconform, and one of its commits.
name: RNN conformance
on:
  pull_request:
  push:
    branches: [master] # which keeps a baseline ready for pull requests
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/rnnconform@COMMIT
