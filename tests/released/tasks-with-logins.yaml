# The campaign of the demo library. Status is computed from the code; this file holds only decisions.
version: 1
logins: [octo-cat]
tasks:
  - id: A-1
    paths: [demo/tinystats/_summary.py]
  - id: A-2
    paths: [demo/tinystats/distribution/base.py]
  - id: B-1
    paths: [demo/tinystats/io]
    assignee: demo-user
    pr: 12
  - id: B-2
    paths: [demo/tinystats/distribution/bernoulli.py]
    after: [B-28]
  - id: B-28  # a good first one
    paths: [demo/tinystats/distribution/uniform.py]
    after: [A-2]
    assignee: your-name
    claimed: 2027-01-02
  - id: B-29
    paths: [demo/tinystats/distribution/normal.py]
    after: [A-2]
    assignee: demo-user
  - id: C-60
    paths: [demo/tinystats/grad.py]
    assignee: octo-cat
    claimed: 2027-01-09
  - id: A-3
    paths: [demo/tinystats/distribution/uniform.py]
    goal: pycon-marker
  - id: C-61
    paths: [demo/tinystats/plot.py]
  - id: D-1
    paths: [demo/tinystats/gone.py]
    dropped: true
