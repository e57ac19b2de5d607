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
  out:
    description: The folder for the result, the patch, a report, the replay and the session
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
    description: The path of an agentao executable. Without it, a release is downloaded, or else one is built
  release-url:
    description: The folder with the release's archives and SHA256SUMS. By default, that of this action's own tag
  sha256:
    description: The checksum that the release's archive must have, in place of the one in SHA256SUMS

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
        INPUT_RELEASE_URL: ${{ inputs.release-url }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/agentao.XXXXXX")
        fail() { echo "$1" >&2 && exit 1; }
        download() { curl --fail --silent --show-error --location --retry 3 --output "$folder/$1" "${url%/}/$1"; }
        digest() { if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1; }

        # Returns 1 if there is no release to be had. One that fails its check ends the step.
        install_release() {
          version=$(sed -n 's/^  "version": "\(.*\)",$/\1/p' "$GITHUB_ACTION_PATH/deno.json")
          url=$INPUT_RELEASE_URL
          # At any other ref, the release is not the source that the workflow asks for.
          if [[ ! $url && ($ACTION_REF == "v$version" || $INPUT_SHA256) ]]; then
            url="$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version"
          fi
          machine=$(uname -m)
          if [[ $(uname -s) == Darwin ]]; then system=apple-darwin; else system=unknown-linux-gnu; fi
          name="agentao-$version-${machine/arm64/aarch64}-$system"
          [[ $url ]] && download "$name.tar.gz" || return 1
          expected=$(tr A-F a-f <<< "$INPUT_SHA256")
          if [[ ! $expected ]]; then
            download SHA256SUMS || fail "The release has no SHA256SUMS to check $name.tar.gz against"
            expected=$(tr -d '\r' < "$folder/SHA256SUMS" | awk -v file="$name.tar.gz" '$2 == file { print $1 }')
          fi
          [[ $(digest < "$folder/$name.tar.gz") == "$expected" ]] || fail "$name.tar.gz does not have its checksum"
          tar -xzf "$folder/$name.tar.gz" -C "$folder" --strip-components 1 || fail "$name.tar.gz cannot be unpacked"
        }

        if [[ $INPUT_PROGRAM ]]; then
          install -m 755 -- "$INPUT_PROGRAM" "$folder/agentao"
        elif ! install_release; then
          [[ ! $INPUT_RELEASE_URL$INPUT_SHA256 ]] || fail "The release that the inputs name could not be downloaded"
          echo "No release fits this ref and machine, so Agentao is built from source"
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
        INPUT_OUT: ${{ inputs.out }}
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
        value out "$INPUT_OUT"
        lines param "$INPUT_PARAMETERS"
        lines verify "$INPUT_VERIFY"
        lines protect "$INPUT_PROTECT"

        result=$(mktemp "$RUNNER_TEMP/agentao-result.XXXXXX")
        code=0
        agentao "${args[@]}" < /dev/null > "$result" || code=$?
        cat "$result"
        printf 'result=%s\nexit-code=%s\n' "$result" "$code" >> "$GITHUB_OUTPUT"
        exit "$code"
