name: Agentao
description: Run one agent task under enforced rules, and fail the step unless the work was done
branding: { icon: check-circle, color: green }

inputs:
  spec:
    description: The task's spec file. With neither this nor a prompt, the action only puts agentao on the path
  prompt:
    description: The task itself, in place of the spec's prompt
  parameters:
    description: Values for the spec's parameters, one NAME=VALUE on each line
  auto:
    description: Run every command that no deny rule stops, confined by the kernel sandbox
    default: "false"
  verify:
    description: Commands that must pass, one on each line, in place of the spec's
  protect:
    description: Globs of files that must not change, one on each line, beside the spec's
  patch:
    description: The file to write the changes to, as a diff
  permission-mode:
    description: read-only, plan, workspace-write or full-access, in place of the spec's
  model:
    description: The model, in place of the spec's
  working-directory:
    description: Where the agent works, in place of the spec's cwd
  trust-project:
    description: Let the checkout's own MCP servers, hooks and plugins run
    default: "false"
  isolated:
    description: Load none of the checkout's configuration, instructions or skills, except deny rules
    default: "false"
  program:
    description: The path of an agentao executable. Without it, one is built from this action's source

outputs:
  result:
    description: The path of a file with the result as JSON
    value: ${{ steps.run.outputs.result }}
  exit-code:
    description: The run's exit code
    value: ${{ steps.run.outputs.exit-code }}

# Inputs reach the scripts as variables. Pasted into one, an issue's title could run as shell code.
runs:
  using: composite
  steps:
    - name: Install Agentao
      shell: bash
      env:
        INPUT_PROGRAM: ${{ inputs.program }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/agentao.XXXXXX")
        if [[ $INPUT_PROGRAM ]]; then
          install -m 755 -- "$INPUT_PROGRAM" "$folder/agentao"
        else
          (cd "$GITHUB_ACTION_PATH" && scripts/deno task build --out "$folder")
        fi
        echo "$folder" >> "$GITHUB_PATH"

    - name: Run the task
      id: run
      if: inputs.spec != '' || inputs.prompt != ''
      shell: bash
      env:
        INPUT_SPEC: ${{ inputs.spec }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_PARAMETERS: ${{ inputs.parameters }}
        INPUT_AUTO: ${{ inputs.auto }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_PROTECT: ${{ inputs.protect }}
        INPUT_PATCH: ${{ inputs.patch }}
        INPUT_PERMISSION_MODE: ${{ inputs.permission-mode }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_TRUST_PROJECT: ${{ inputs.trust-project }}
        INPUT_ISOLATED: ${{ inputs.isolated }}
      run: |
        args=(run --format json)
        value() { if [[ $2 ]]; then args+=("--$1=$2"); fi; }
        lines() { while IFS= read -r line; do value "$1" "${line%$'\r'}"; done <<< "$2"; }
        switch() {
          case $2 in
            true | True | TRUE) args+=("--$1") ;;
            false | False | FALSE | '') ;;
            *) echo "The input $1 must be true or false" >&2 && exit 2 ;;
          esac
        }
        value spec "$INPUT_SPEC"
        value prompt "$INPUT_PROMPT"
        value permission-mode "$INPUT_PERMISSION_MODE"
        value model "$INPUT_MODEL"
        value cwd "$INPUT_WORKING_DIRECTORY"
        switch trust-project "$INPUT_TRUST_PROJECT"
        switch isolated "$INPUT_ISOLATED"
        switch auto "$INPUT_AUTO"
        value patch "$INPUT_PATCH"
        lines param "$INPUT_PARAMETERS"
        lines verify "$INPUT_VERIFY"
        lines protect "$INPUT_PROTECT"

        result=$(mktemp "$RUNNER_TEMP/agentao-result.XXXXXX")
        code=0
        agentao "${args[@]}" < /dev/null > "$result" || code=$?
        cat "$result"
        printf 'result=%s\nexit-code=%s\n' "$result" "$code" >> "$GITHUB_OUTPUT"
        exit "$code"
