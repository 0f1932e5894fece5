name: annocov
description: Fail a change that loses or breaks type annotations, and never on old gaps.
branding:
  icon: check-circle
  color: blue

inputs:
  args:
    description: More arguments of `annocov check`. They are split as a shell would, and nothing is expanded.
    default: ""
  base:
    description: The branch to compare with. By default, the base of the pull request, push or merge group.
    default: ""
  title:
    description: The tasks that this text names must be finished.
    default: ${{ github.event.pull_request.title }}
  working-directory:
    description: The project's directory.
    default: .
  install-python:
    description: The interpreter for annocov's own environment, 3.15 or newer. By default, the action installs one.
    default: ""
  cache:
    description: Whether to restore and save annocov's cache.
    default: "true"

# `-I` and an empty PYTHONPATH keep the project's files from being imported.
runs:
  using: composite
  steps:
    # The job's own Python stays on PATH, since it holds the project's dependencies.
    - name: Set up Python for annocov
      id: python
      if: inputs.install-python == ''
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false

    - name: Install annocov
      id: install
      shell: bash
      env:
        INSTALL_PYTHON: ${{ inputs.install-python || steps.python.outputs.python-path }}
        SOURCE: ${{ github.action_path }}
        PYTHONPATH: ""
      run: |
        "$INSTALL_PYTHON" -I -m venv --clear "$RUNNER_TEMP/annocov-env"
        cd "$SOURCE"
        "$RUNNER_TEMP/annocov-env/bin/python" -I -m pip install --quiet --disable-pip-version-check --constraint constraints.txt .

    - name: Restore the cache
      id: restore
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/annocov-cache
        key: annocov-${{ runner.os }}-${{ inputs.working-directory }}-${{ github.sha }}
        restore-keys: annocov-${{ runner.os }}-${{ inputs.working-directory }}-

    - name: Check
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ANNOCOV_CACHE_DIR: ${{ runner.temp }}/annocov-cache
        ARGS: ${{ inputs.args }}
        BASE: ${{ inputs.base }}
        TITLE: ${{ inputs.title }}
        PYTHONPATH: ""
      run: |
        "$RUNNER_TEMP/annocov-env/bin/python" -I -m annocov action --args="$ARGS" --base="$BASE" --title="$TITLE"

    # Also after findings. What pull_request_target saves, every branch would restore.
    - name: Save the cache
      if: >-
        !cancelled() && steps.restore.outcome == 'success' && steps.restore.outputs.cache-hit != 'true'
        && github.event_name != 'pull_request_target'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/annocov-cache
        key: ${{ steps.restore.outputs.cache-primary-key }}
