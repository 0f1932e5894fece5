# Each hook reads the whole project, since a change in one file can break another.
- id: annocov-check
  name: annocov check
  description: Fail on lost annotations and new untyped functions.
  entry: annocov check --no-verify --no-examples
  language: python
  language_version: python3.15
  pass_filenames: false
  always_run: true
- id: annocov-examples
  name: annocov examples
  description: Type-check the examples in docstrings and pages.
  entry: annocov examples
  language: python
  language_version: python3.15
  pass_filenames: false
  files: \.(pyi?|md|rst)$
- id: annocov-lint
  name: annocov lint
  description: Run annocov's lint rules.
  entry: annocov lint
  language: python
  language_version: python3.15
  pass_filenames: false
  files: \.(pyi?|md|rst)$
