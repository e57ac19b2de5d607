import { absolutePath } from "../../../base/paths.ts";
import { invalidInput } from "../../../core/errors.ts";
import { statIfPresent } from "../../../os/files.ts";

/** Where a skill comes from. `text` is what the registry records, and `path` is the skill's folder inside it. */
export type SkillSource =
  & { text: string; path?: string }
  & (
    | { type: "github"; repository: string; ref?: string }
    | { type: "git"; url: string; ref?: string }
    | { type: "archive"; location: string | URL }
    | { type: "folder"; folder: string }
  );

const GITHUB_SHORTHAND = /^(?:github:)?(\w[\w-]*\/[\w.-]+)(?::([^@]*))?(?:@(.+))?$/;
const GITHUB_PAGE = /^https:\/\/github\.com\/([\w-]+\/[\w.-]+)\/tree\/([^/]+)(?:\/(.+?))?\/?$/;
const ARCHIVE_NAME = /\.(zip|skill|tar|tgz|tar\.gz)$/i;

/** Parses what was typed after `skill install`. */
export function parseSource(text: string, from: { workingDirectory: string; home?: string }): SkillSource {
  const [, pageRepository, pageRef, pagePath] = GITHUB_PAGE.exec(text) ?? [];
  if (pageRepository) return gitHubSource(`${pageRepository}${pagePath ? `:${pagePath}` : ""}@${pageRef}`);

  const local = absolutePath(text, from);
  if (GITHUB_SHORTHAND.test(text)) {
    // Otherwise a checkout could plant a folder under the name of a repository that people trust.
    if (statIfPresent(local)) throw invalidInput(`"${text}" could be two things; write ./${text} or github:${text}`);
    return gitHubSource(text);
  }
  if (statIfPresent(local)?.isDirectory) return { type: "folder", folder: local, text: local };
  if (statIfPresent(local)) return { type: "archive", location: local, text: local };

  const [, address = "", fragment = "", ref, rawPath] = /^([^#]*)(#([^:]*)(?::(.*))?)?$/s.exec(text)!;
  const path = rawPath === undefined ? undefined : checkedRelativePath(rawPath);
  const url = /^(https?|ssh|git|file):\/\//.test(address) ? URL.parse(address) : null;
  if (url || /^\w[\w.-]*@\w[\w.-]*:/.test(address)) {
    // The registry may be committed, so the credentials are removed from the address.
    const remembered = address.replace(/^(https?:\/\/)[^/]*@/, "$1") + fragment;
    if (url?.protocol.startsWith("http") && ARCHIVE_NAME.test(url.pathname)) {
      return { type: "archive", location: url, path, text: remembered };
    }
    return { type: "git", url: address, ref: ref ? checkedRef(ref) : undefined, path, text: remembered };
  }
  const archive = absolutePath(address, from);
  if (statIfPresent(archive)?.isFile) return { type: "archive", location: archive, path, text: archive + fragment };
  throw invalidInput(`"${text}" is not owner/repo[:path][@ref], a URL, or a folder or archive that exists`);
}

export function gitHubSource(text: string): SkillSource {
  const [, repository, path, ref] = GITHUB_SHORTHAND.exec(text) ?? [];
  if (!repository || /\/\.+$/.test(repository)) throw invalidInput(`"${text}" is not owner/repo[:path][@ref]`);
  return {
    type: "github",
    repository,
    path: path === undefined ? undefined : checkedRelativePath(path),
    ref: ref && checkedRef(ref),
    text: text.replace(/^github:/, ""),
  };
}

/** Normalises a relative path, and throws if it could leave the folder that it starts in on any platform. */
export function checkedRelativePath(path: string): string {
  const plain = path.replaceAll("\\", "/").replace(/^(\.\/)+|\/$/g, "");
  if (/^[a-z]:|\p{Cc}/iu.test(plain) || plain.split("/").some((part) => ["", ".", ".."].includes(part))) {
    throw invalidInput(`The path ${JSON.stringify(path)} must be relative, and have no empty, "." or ".." part`);
  }
  return plain;
}

function checkedRef(ref: string): string {
  if (/^\w[\w./+@-]*$/.test(ref) && !ref.includes("..")) return ref;
  throw invalidInput(`"${ref}" is not a branch, a tag or a commit`);
}
