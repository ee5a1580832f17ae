# The nightly sweep. Copy to .github/workflows/sweeper.yml, then set these under Settings > Secrets and variables:
#
#   SWEEPER_SOURCE    variable  where pip finds Sweeper: git+https://HOST/OWNER/sweeper@COMMIT, or a path
#   SWEEPER_OPEN_PRS  variable  `true` to open pull requests
#   SWEEPER_PR_TOKEN  secret    optional: with the default token, a pull request's workflows wait for approval
#
# For a jury, commit its roster as .github/sweeper-jury.toml and add its keys as secrets.
name: Sweeper

"on":
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: write # Push branches.
  pull-requests: write
  security-events: write # Upload SARIF.
  actions: read

concurrency: sweeper

jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # Churn is part of the ranking.
          persist-credentials: false

      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"

      - name: Install Sweeper
        env:
          SWEEPER_SOURCE: ${{ vars.SWEEPER_SOURCE }}
        run: |
          python -P -m venv "$RUNNER_TEMP/sweeper"
          bin=$RUNNER_TEMP/sweeper/bin
          # Sweeper goes first, as it holds the list of tested releases of its dependencies.
          "$bin/pip" install --quiet --no-deps "${SWEEPER_SOURCE:?set this repository variable}"
          tested=$("$bin/python" -I -c 'import sweeper; print(sweeper.__path__[0])')/constraints.txt
          "$bin/pip" install --quiet --constraint "$tested" "$SWEEPER_SOURCE"
          # Only the command goes on PATH, so that a test command still finds the project's own Python.
          mkdir "$RUNNER_TEMP/sweeper/command"
          ln -s ../bin/sweeper "$RUNNER_TEMP/sweeper/command/"
          echo "$RUNNER_TEMP/sweeper/command" >> "$GITHUB_PATH"

      - name: Restore the database
        uses: actions/cache/restore@v6
        with:
          path: .sweeper
          key: sweeper-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sweeper-

      - name: Sweep
        id: sweep
        # Less than the job's limit, so that there is time to save what was paid for.
        timeout-minutes: 90
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          MISTRAL_API_KEY: ${{ secrets.MISTRAL_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          XAI_API_KEY: ${{ secrets.XAI_API_KEY }}
        run: |
          set --
          if [ -f .github/sweeper-jury.toml ]; then set -- --config .github/sweeper-jury.toml; fi
          sweeper sweep --ray local "$@"

      - name: Write the reports
        # A sweep whose jury could not sit fails, but has saved its findings.
        if: ${{ !cancelled() && steps.sweep.outcome != 'skipped' }}
        run: |
          sweeper export markdown >> "$GITHUB_STEP_SUMMARY"
          sweeper export sarif --output "$RUNNER_TEMP/sweeper.sarif"
          sweeper report --output "$RUNNER_TEMP/sweeper-report.html"

      - name: Upload the report
        if: ${{ !cancelled() && steps.sweep.outcome != 'skipped' }}
        uses: actions/upload-artifact@v7
        with:
          name: sweeper-report
          path: ${{ runner.temp }}/sweeper-report.html

      - name: Upload SARIF
        uses: github/codeql-action/upload-sarif@v4
        continue-on-error: true # A private repository may have no code scanning.
        with:
          sarif_file: ${{ runner.temp }}/sweeper.sarif
          category: sweeper

      # If batch.test_command or batch.check_commands is set, install what they need here.

      - name: Open pull requests
        if: vars.SWEEPER_OPEN_PRS == 'true'
        timeout-minutes: 80
        env:
          GITHUB_TOKEN: ${{ secrets.SWEEPER_PR_TOKEN || github.token }}
        run: |
          set --
          if [ -f .github/sweeper-jury.toml ]; then set -- --config .github/sweeper-jury.toml; fi
          sweeper batch --open-prs "$@"

      - name: Save the database
        if: always()
        uses: actions/cache/save@v6
        with:
          path: .sweeper
          key: sweeper-${{ github.run_id }}-${{ github.run_attempt }}
