import { program } from "./program.ts";
import { eventually } from "./workspace.ts";

export const hasTmux = await new Deno.Command("tmux", { args: ["-V"] }).output().then(() => true, () => false);

/**
 * The program of a `project()` in a pseudo-terminal, on a tmux server of its own. A shell around it notes its process
 * id, and afterwards prints `[exit N]` and whether the terminal's settings are as they were.
 */
export async function terminal(project, { args = [], env = {}, columns = 100, rows = 30 } = {}) {
  const socket = `agentao-test-${crypto.randomUUID()}`;
  const pidFile = project.home.at("pid");

  async function tmux(...args) {
    const { success, stdout, stderr } = await new Deno.Command("tmux", {
      args: ["-u", "-L", socket, "-f", "/dev/null", ...args],
      cwd: project.work.path,
      clearEnv: true,
      env: { ...project.environment, LANG: "C.UTF-8", TMUX_TMPDIR: project.home.path, ...env },
    }).output();
    if (!success) throw new Error(`tmux ${args[0]}: ${new TextDecoder().decode(stderr)}`);
    return new TextDecoder().decode(stdout);
  }

  const script = `before=$(stty -g); sh -c 'echo $$ >"$0"; exec "$@"' "$@"; code=$?
    [ "$(stty -g)" = "$before" ] && state=restored || state=broken; echo "[exit $code, terminal $state]"; exec cat`;
  const size = ["-x", `${columns}`, "-y", `${rows}`];
  // tmux sets `TERM` itself.
  const term = env.TERM ? ["env", `TERM=${env.TERM}`] : [];
  await tmux("new-session", "-d", ...size, "sh", "-c", script, "sh", pidFile, ...term, ...program, ...args);

  const session = {
    /** The window, or with `all` the scrollback too. `styled` keeps the colour codes. */
    screen: async ({ all = false, styled = false } = {}) =>
      (await tmux("capture-pane", "-p", ...all ? ["-S", "-"] : [], ...styled ? ["-e"] : [])).trimEnd(),
    type: (text) => tmux("send-keys", "-l", "--", text),
    /** Keys by tmux's names: `Enter`, `C-c`, `Up`. */
    press: (...keys) => tmux("send-keys", ...keys),
    send: (text) => tmux("send-keys", "-l", "--", text, ";", "send-keys", "Enter"),
    paste: (text) => tmux("set-buffer", "--", text, ";", "paste-buffer", "-p"),
    resize: (columns, rows) => tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`),
    /** One of tmux's variables, such as `cursor_flag`. */
    variable: async (name) => (await tmux("display-message", "-p", `#{${name}}`)).trim(),
    pid: async () => Number(await Deno.readTextFile(pidFile)),
    /** Waits until the window shows a text or a pattern, and gives the window. */
    async sees(wanted) {
      let screen = "";
      const isThere = () => wanted instanceof RegExp ? wanted.test(screen) : screen.includes(wanted);
      await eventually(async () => {
        screen = await session.screen();
        return isThere() || screen.includes("[exit ");
      }).catch(() => {});
      if (!isThere()) throw new Error(`The window never showed ${wanted}:\n${screen}`);
      return screen;
    },
    async [Symbol.asyncDispose]() {
      const pid = await session.pid();
      await tmux("kill-server");
      await eventually(() => !isRunning(pid), "the program to end with its terminal");
    },
  };
  await session.sees(/context \d+%|no terminal|\[exit |-write|read-only/);
  return session;
}

function isRunning(pid) {
  const { stdout } = new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] }).outputSync();
  return /^\s*[^Z\s]/.test(new TextDecoder().decode(stdout));
}
