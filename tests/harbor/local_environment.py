"""A Harbor environment without a container engine: a chroot that borrows this machine's programs.

It mounts, so it runs only in the namespaces that tests/e2e/harbor_test.ts makes for it.
"""

import asyncio
import shutil
import subprocess
from pathlib import Path
from typing import Any, override

from harbor.environments.base import BaseEnvironment, ExecResult

BORROWED = ["bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "usr"]
OWN = ["app", "logs/agent", "logs/artifacts", "logs/verifier", "root", "tmp"]


class LocalEnvironment(BaseEnvironment):
    def __init__(self, *args: Any, root: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._root = Path(root) / self.session_id

    @staticmethod
    @override
    def type() -> str:
        return "local"

    @override
    def _validate_definition(self) -> None:
        """There is no image to build."""

    @override
    async def start(self, force_build: bool) -> None:
        for name in BORROWED + OWN:
            (self._root / name).mkdir(parents=True)
        mounts = [["--rbind", f"/{name}", str(self._root / name)] for name in BORROWED if Path("/", name).exists()]
        for arguments in [*mounts, ["-t", "tmpfs", "tmpfs", str(self._root / "usr/local")]]:
            await asyncio.to_thread(subprocess.run, ["mount", *arguments], check=True)
        (self._root / "usr/local/bin").mkdir()

    @override
    async def stop(self, delete: bool) -> None:
        """The mounts and the processes end with the namespaces."""

    @override
    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copyfile(source_path, self._inside(target_path))

    @override
    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._inside(target_dir), dirs_exist_ok=True)

    @override
    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copyfile(self._inside(source_path), target_path)

    @override
    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._inside(source_dir), target_dir, dirs_exist_ok=True)

    @override
    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        """As with `docker exec`, a command goes on when its caller is cancelled."""
        with (self._root / "commands.log").open("a") as log:
            print(command, file=log)
        argv = ["chroot", str(self._root), "env", "-C", cwd or "/app", "bash", "-c", command]
        variables = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
        process = await asyncio.create_subprocess_exec(
            *argv,
            env=variables | (self._merge_env(env) or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=await process.wait())

    def _inside(self, path: str) -> Path:
        return self._root / path.lstrip("/")
