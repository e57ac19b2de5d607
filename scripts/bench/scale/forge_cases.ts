import assert from "node:assert/strict";
import { join } from "node:path";
import { emptyFolder } from "../../files.ts";
import { BRANCH, CHECKOUT, git, resetCheckout } from "../fixtures.ts";
import { AGENTAO } from "../peers/manners.ts";
import { calling, PROMPT } from "../script.ts";
import { type Case, command, EVERY_SIZE, type Scene, withVariables } from "./scene.ts";
import { BINARY, specFile } from "./ways.ts";

type MockGithub = AsyncDisposable & { apiUrl: string; bare: string };

/** The tests' mock. They are not type-checked, so it is imported in a way that the checker does not follow. */
async function mockGithub(): Promise<{ forge: MockGithub; token: string }> {
  const load = (name: string) => import(import.meta.resolve(`../../../tests/forge/${name}`));
  return { forge: await (await load("mock_github.ts")).mockGithub(), token: (await load("mock_forge.ts")).TOKEN };
}

const resultFolder = ({ place }: Scene) => join(place.home, "result");

export const FORGE_CASES: readonly Case[] = [
  {
    name: "review",
    title: "`review`",
    unit: "lines of diff",
    counts: [100, 10_000],
    sizes: EVERY_SIZE,
    through: [BINARY],
    fixture: BRANCH,
    async run(scene) {
      const requests: Uint8Array[] = [];
      const answer = JSON.stringify({ summary: "Nothing is wrong.", findings: [] });
      scene.server.load({ steps: [], answer, observe: (body) => requests.push(body) });
      const { sample, output } = await command(scene, ["review", "--base=main", "--max-parts=100", "--format=json"]);
      assert.match(JSON.parse(output).output.summary, /Nothing is wrong\.$/);
      const shown = requests.flatMap((body) => new TextDecoder().decode(body).match(/[-+]export const/g) ?? []);
      assert.equal(shown.length, scene.count);
      return sample;
    },
  },
  {
    name: "publish",
    title: "`publish`, a pull request",
    unit: "changed files",
    counts: [1, 100],
    sizes: EVERY_SIZE,
    through: [BINARY],
    fixture: CHECKOUT,
    fixtureCount: 5000,
    async prepare(scene) {
      const { count, place, server } = scene;
      await resetCheckout(place.cwd);
      await emptyFolder(resultFolder(scene));
      const edit = AGENTAO.command(`git ls-files | head -n ${count} | xargs sed -i s/compute/edited/`);
      server.load(calling([{ ...edit, expect: "" }]));
      const spec = await specFile(place, { prompt: PROMPT, auto: true, verify: { commands: ["true"] } });
      await command(scene, ["run", "--spec", spec, "--out", resultFolder(scene)]);
      await resetCheckout(place.cwd);
    },
    async run(scene) {
      const mock = await mockGithub();
      await using forge = mock.forge;
      await git(scene.place.cwd, "push", "--quiet", forge.bare, "main");
      const target = ["--forge=github", `--api-url=${forge.apiUrl}`, "--repo=owner/repo", "--base=main"];
      const args = ["publish", resultFolder(scene), "--as=pull-request", "--json", ...target];
      const { sample, output } = await command(withVariables(scene, { GITHUB_TOKEN: mock.token }), args);
      const { action, branch } = JSON.parse(output);
      assert.equal(action, "created");
      assert.equal(
        (await git(forge.bare, "diff", "--name-only", "main", branch)).trim().split("\n").length,
        scene.count,
      );
      return sample;
    },
  },
];
