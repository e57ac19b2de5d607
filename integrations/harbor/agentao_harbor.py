"""Lets Harbor install and run Agentao. docs/harbor.md says how to use it."""

import asyncio
import json
import re
import shlex
import shutil
from pathlib import Path, PurePosixPath
from typing import Any, override

import yaml
from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.models.agent.context import AgentContext
from harbor.models.model_api_format import ApiFormatSource, ModelApiFormat
from pydantic import Field

type JsonObject = dict[str, Any]

PROGRAM = "/usr/local/bin/agentao"
INPUT_FOLDER = PurePosixPath("/installed-agent")
RESULT_FILE = "agentao-result.json"

# The container is the sandbox, Harbor's time limit is the budget, and a task's tests may need a server of the model's.
DEFAULT_SPEC: JsonObject = {
    "permission_mode": "full-access",
    "interaction_policy": "continue",
    "keep_processes": True,
    "max_iterations": 500,
}

APIS = {
    ModelApiFormat.OPENAI_CHAT_COMPLETIONS: "chat",
    ModelApiFormat.OPENAI_RESPONSES: "responses",
    ModelApiFormat.ANTHROPIC_MESSAGES: "messages",
}

# The providers whose prefix is not Harbor's name for them in capitals.
PREFIXES = {"amazon-bedrock": "BEDROCK", "azure": "AZURE_OPENAI"}

# These are faults of the set-up or of the endpoint. Any other ending is the model's, for the task's tests to judge.
FAULTS = {"invalid_spec", "runtime_error", "sandbox_unavailable", "setup_failed"}


class AgentaoOptions(InstalledAgentOptions):
    binary: str | None = Field(
        default=None, description="Agentao's Linux executable on this machine. Default: agentao on the PATH."
    )


class Agentao(BaseInstalledAgent):
    capabilities = AgentCapabilities(
        atif=True, base_url=True, native_config=True, native_web_tools=True, reasoning_effort=True
    )
    options_model = AgentaoOptions
    options: AgentaoOptions
    MODEL_CONNECTION = ModelConnectionSpec(
        default_provider="openai",
        supported_api_formats=list(APIS),
        default_api_format_by_provider={
            "anthropic": ModelApiFormat.ANTHROPIC_MESSAGES,
            "openai": ModelApiFormat.OPENAI_RESPONSES,
            "default": ModelApiFormat.OPENAI_CHAT_COMPLETIONS,
        },
    )

    @staticmethod
    @override
    def name() -> str:
        return "agentao"

    @override
    def get_version_command(self) -> str:
        return f"{PROGRAM} --version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.strip().removeprefix("agentao ")

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        binary = self.options.binary or shutil.which("agentao")
        if not binary or not Path(binary).expanduser().is_file():
            raise FileNotFoundError(f"No executable at {binary or 'agentao'}. Name one with --ak binary=PATH")
        await environment.upload_file(Path(binary).expanduser().resolve(), PROGRAM)
        # An image that cannot start it, such as Alpine, fails here and not as a task that the model did not solve.
        await self.exec_as_root(environment, f"chmod 755 {PROGRAM} && {self.get_version_command()}")

    @override
    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        try:
            result = await self._run_task(environment, {"prompt": instruction})
            if re.search(r"\bprompt: holds ", result.get("error", {}).get("message", "")):
                # A spec may not hold what looks like a secret, but a task may quote one, and an attachment may too.
                path = await self._upload(environment, "task.md", instruction)
                result = await self._run_task(environment, {"prompt": "Do the attached task.", "attachments": [path]})
        except asyncio.CancelledError:
            await self._stop(environment)
            raise
        finally:
            await self._export_trajectory(environment)
        if result.get("error", {}).get("type") in FAULTS:
            failure = ExecResult(return_code=1, stderr=result["error"]["message"])
            raise self._classify_exec_error("agentao run", failure)

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        result = read_json(self.logs_dir / RESULT_FILE)
        # The result also counts failed requests. A run that was killed has none, and only its trajectory is left.
        totals = read_json(self.logs_dir / "trajectory.json").get("final_metrics", {})
        usage = result.get("usage") or {key.removeprefix("total_"): value for key, value in totals.items()}
        context.n_input_tokens = usage.get("prompt_tokens")
        context.n_cache_tokens = usage.get("cached_tokens")
        context.n_output_tokens = usage.get("completion_tokens")
        context.cost_usd = usage.get("cost_usd")
        context.metadata = {key: result[key] for key in ("status", "error", "kept_processes") if key in result}

    async def _run_task(self, environment: BaseEnvironment, task: JsonObject) -> JsonObject:
        """The task travels in a file and the key in a variable, so that no command line or log has either."""
        spec_path = await self._upload(environment, "spec.json", json.dumps(self._spec() | task))
        result_path, log_path = self._log_path(RESULT_FILE), self._log_path("agentao.log")
        # With `exec`, no shell stays behind whose environment would show the key to the model's commands.
        ended = await environment.exec(
            f"echo $$ >{self._log_path('agentao.pid')}; "
            f"exec {PROGRAM} run {spec_path} --isolated --format json --replay-root {self._log_path()} "
            f"</dev/null >{result_path} 2>{log_path}",
            env=self._model_variables(),
        )
        written = await environment.exec(f"cat {result_path}")
        try:
            result: JsonObject = json.loads(written.stdout or "")
        except ValueError:
            log = await environment.exec(f"tail -n 20 {log_path}")
            failure = ExecResult(return_code=ended.return_code, stdout=log.stdout, stderr=ended.stderr)
            raise self._classify_exec_error("agentao run", failure) from None
        return result

    def _spec(self) -> JsonObject:
        source = self.config_source
        config = yaml.safe_load(source.read_text("utf-8")) if isinstance(source, Path) else source
        spec = DEFAULT_SPEC | (config or {})
        if self.options.reasoning_effort:
            spec["reasoning_effort"] = self.options.reasoning_effort
        if self.options.disable_web_search:
            permissions = spec.get("permissions", {})
            denied = [*permissions.get("deny", []), {"tool": "web_fetch"}, {"tool": "web_search"}]
            spec["permissions"] = permissions | {"deny": denied}
        return spec

    def _model_variables(self) -> dict[str, str]:
        connection = self.model_connection
        if not connection.model_id:
            raise ValueError("Name a model with --model PROVIDER/MODEL")
        provider = connection.provider or "openai"
        prefix = PREFIXES.get(provider, re.sub(r"\W", "_", provider).upper())
        is_api_chosen = connection.api_format_source == ApiFormatSource.CLI_FLAG_OVERRIDE
        variables = {
            # Harbor may pass the key under another name too. The rest is, for instance, the region on Bedrock.
            **{name: value for name, value in connection.env.items() if value != connection.api_key},
            "LLM_PROVIDER": prefix,
            f"{prefix}_MODEL": connection.model_id,
            f"{prefix}_API_KEY": connection.api_key,
            f"{prefix}_BASE_URL": connection.candidate_base_url,
            f"{prefix}_API": APIS[connection.model_api_format]
            if is_api_chosen and connection.model_api_format
            else None,
        }
        return {name: value for name, value in variables.items() if value}

    async def _stop(self, environment: BaseEnvironment) -> None:
        """At its time limit Harbor only stops waiting. The run would go on spending, and writing under the tests."""
        await environment.exec(
            f"pid=$(cat {self._log_path('agentao.pid')}) && grep -qx agentao /proc/$pid/comm && kill $pid || exit; "
            f"for tick in $(seq 100); do [ -s {self._log_path(RESULT_FILE)} ] && exit; sleep 0.1; done; kill -KILL $pid"
        )

    async def _export_trajectory(self, environment: BaseEnvironment) -> None:
        target = self._log_path("trajectory.json")
        exported = await environment.exec(
            f"{PROGRAM} replay export latest --format atif --cwd {self._log_path()} --out {target}",
            cwd=str(INPUT_FOLDER),
        )
        if exported.return_code != 0:
            self.logger.warning("No trajectory was written: %s", exported.stderr or exported.stdout)

    async def _upload(self, environment: BaseEnvironment, name: str, text: str) -> str:
        path = str(INPUT_FOLDER / name)
        await self._upload_config_text(environment, content=text, remote_path=path, filename=name)
        return path

    def _log_path(self, name: str = "") -> str:
        """A path in the environment's log folder, quoted for a shell."""
        return shlex.quote(str(self.environment_logs_dir / name))


def read_json(path: Path) -> JsonObject:
    """Empty if the run ended before it had written the file."""
    try:
        value: JsonObject = json.loads(path.read_text("utf-8"))
    except (OSError, ValueError):
        return {}
    return value
