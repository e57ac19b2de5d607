# yaml-language-server: $schema=../../docs/schema/spec.json
parameters:
  - { name: package, required: true }
  - { name: expected_ms, required: true }
prompt: |
  In packages/{{ package }}, replace the setting `timeout`, which counts seconds, with `timeout_ms`.
  Change no other package.
auto: true
verify:
  # Values reach a command as variables, so a row cannot inject shell code.
  commands: ['sh check.sh "$AGENTAO_PARAM_PACKAGE" "$AGENTAO_PARAM_EXPECTED_MS"']
  protect: [check.sh]
budget: { time: 5m, tokens: 100000 }
