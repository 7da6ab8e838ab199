# Copy this to .github/workflows/ of a repository that holds insnfuzz.
name: insnfuzz nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

concurrency: insnfuzz-nightly

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - name: Restore this shard's corpus
        uses: actions/cache@v4
        with:
          path: insnfuzz-nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.shard }}-
      - name: Restore last night's findings
        uses: actions/cache/restore@v4
        with:
          path: baseline
          key: baseline-${{ github.run_id }}
          restore-keys: baseline-
      - run: scripts/setup riscv64-12
      - name: Fuzz
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # New findings, which give the status 1, fail the report's job and not this one.
        run: |
          mkdir -p baseline
          scripts/nightly --shard "$SHARD" --seed "$GITHUB_RUN_NUMBER" --baseline baseline || [ $? = 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: insnfuzz-nightly/nights/*/steps/*/

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --path harness/cli
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - uses: actions/cache/restore@v4
        with:
          path: baseline
          key: baseline-${{ github.run_id }}
          restore-keys: baseline-
      - name: Merge and report
        id: report
        run: |
          mkdir -p baseline
          find shards -name insnfuzz-out -exec insnfuzz merge --out report --baseline baseline {} +
          insnfuzz report report --baseline baseline --earlier baseline || echo "status=$?" >> "$GITHUB_OUTPUT"
          cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
          rm -r baseline
          cp -r report baseline
      - uses: actions/cache/save@v4
        with:
          path: baseline
          key: baseline-${{ github.run_id }}
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: report/results.sarif
      - name: Fail if a finding is new
        if: steps.report.outputs.status != ''
        run: exit 1
