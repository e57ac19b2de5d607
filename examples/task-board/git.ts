/** Runs git in a repository, and gives what it printed. */
export async function git(repository: string, args: string[], env?: Record<string, string>): Promise<string> {
  const command = new Deno.Command("git", { args: ["-C", repository, ...args], env, stderr: "inherit" });
  const { success, stdout } = await command.output();
  if (!success) throw new Error(`git ${args[0]} failed in ${repository}`);
  return new TextDecoder().decode(stdout).trim();
}
