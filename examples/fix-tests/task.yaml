# yaml-language-server: $schema=../../docs/schema/spec.json
prompt: The tests fail. Find the cause in the program, and fix it.
auto: true
verify:
  commands: [sh tests/run.sh]
  protect: [tests/**]
budget: { time: 5m, tokens: 200000 }
output: { patch: fix.patch }
