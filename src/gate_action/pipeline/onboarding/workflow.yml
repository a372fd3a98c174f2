name: eval-gate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # `edited` is a change of base branch
  merge_group:

permissions: {}

jobs:
  gate:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      checks: write # to post the result on the pull request's own commit
    steps:
      - uses: ACTION_REFERENCE
