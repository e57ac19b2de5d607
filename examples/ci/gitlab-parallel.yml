# One batch over four jobs. Set OPENAI_API_KEY (masked) and OPENAI_MODEL among the project's CI/CD variables.
migrate:
  # An image of yours with agentao, git and the project's tools.
  image: registry.example.com/agentao:2.0.0
  parallel: 4
  timeout: 1h
  script:
    # GitLab counts from 1, and --shard from 0.
    - agentao batch migrate.yaml --params packages.csv --shard "$((CI_NODE_INDEX - 1))/$CI_NODE_TOTAL" --max-time 50m --out results
  artifacts:
    when: always
    # Not the whole folder: results/.work holds the copies of interrupted tasks.
    paths:
      - results/*/result.json
      - results/*/changes.patch
      - results/summary-*.json
    reports:
      junit: results/junit-*.xml
