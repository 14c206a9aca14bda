# Tests main, then deploys the declared environments and main, once the variables that `sparkyard bootstrap` prints are set.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

# In the order of the pushes, and never cancelled: a killed Terraform leaves its lock behind.
concurrency:
  group: deploy-main
  cancel-in-progress: false

jobs:
  test:
    uses: ./.github/workflows/test.yml
    permissions:
      contents: read

  # Each name in the variable's JSON list, such as ["staging"], with the role of the GitHub environment of that name.
  environments:
    needs: test
    if: vars.SPARKYARD_ENVIRONMENTS != ''
    strategy:
      # Failing fast would cancel the others.
      fail-fast: false
      matrix:
        name: ${{ fromJSON(vars.SPARKYARD_ENVIRONMENTS || '["none"]') }}
    environment: ${{ matrix.name }}
    runs-on: ${{ vars.SPARKYARD_RUNNER || 'ubuntu-latest' }}
    permissions:
      contents: read
      id-token: write
    env:
      # This role is in the target account already, so the config's assumeRole does not apply.
      SPARKYARD_ASSUME_ROLE: ""
      SPARKYARD_ENV: ${{ matrix.name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          cache: npm
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - run: npm ci
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          aws-region: ${{ vars.SPARKYARD_REGION }}
          role-to-assume: ${{ vars.SPARKYARD_ROLE }}
          role-duration-seconds: 21600
      - run: npx cdktf deploy '*' --auto-approve

  deploy:
    needs: [test, environments]
    # Only if all before it passed. With no declared environment, that job is skipped.
    if: >-
      !cancelled()
      && vars.SPARKYARD_MAIN_ROLE != ''
      && needs.test.result == 'success'
      && contains(fromJSON('["success", "skipped"]'), needs.environments.result)
    runs-on: ${{ vars.SPARKYARD_RUNNER || 'ubuntu-latest' }}
    permissions:
      contents: read
      id-token: write
    env:
      # This role is in the target account already, so the config's assumeRole does not apply.
      SPARKYARD_ASSUME_ROLE: ""
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          cache: npm
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - run: npm ci
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          aws-region: ${{ vars.SPARKYARD_REGION }}
          role-to-assume: ${{ vars.SPARKYARD_MAIN_ROLE }}
          role-duration-seconds: 21600
      - run: npx cdktf deploy '*' --auto-approve
