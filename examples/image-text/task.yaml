# yaml-language-server: $schema=../../docs/schema/spec.json
prompt: What is the total in receipt.png?
skills: [image-text]
auto: true
# Only setup has the network. The model's `uv run` then finds the packages in the run's cache.
setup: [uv sync --quiet --script skills/image-text/scripts/read_text.py]
budget: { time: 5m, tokens: 100000 }
