// Divides a diff into parts that fit the model's window, and says what is in none of them.
import { globMatcher } from "../base/glob.ts";
import type { ChangedFile } from "./changed_files.ts";

export type LeftOut = { path: string; reason: string };

export type ReviewPlan = {
  parts: string[];
  /** Files that are not meant for a reviewer. */
  skipped: LeftOut[];
  /** Files, or ends of files, for which there were too few parts. */
  overflow: LeftOut[];
};

export type PlanLimits = {
  partChars: number;
  maxParts: number;
  ignore: readonly string[];
  mayRead(path: string): boolean;
};

const GENERATED = [
  "**/{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,packages.lock.json,go.sum,gradle.lockfile}",
  "**/{yarn,bun,deno,Cargo,poetry,uv,pdm,Pipfile,Gemfile,composer,flake,mix,pubspec,Podfile,pixi}.lock",
  "**/*.{min.js,min.css,js.map,css.map}",
];

export function planParts(files: readonly ChangedFile[], limits: PlanLimits): ReviewPlan {
  const { partChars, maxParts } = limits;
  const reasonToSkip = skipRules(limits);
  const plan: ReviewPlan = { parts: [], skipped: [], overflow: [] };
  for (const file of files) {
    const reason = reasonToSkip(file);
    if (reason) {
      plan.skipped.push({ path: file.path, reason });
      continue;
    }
    for (const [index, section] of sectionsOf(file, partChars).entries()) {
      const last = plan.parts.at(-1);
      if (last && last.length + section.length < partChars) plan.parts[plan.parts.length - 1] += `\n${section}`;
      else if (plan.parts.length < maxParts) plan.parts.push(section);
      else {
        plan.overflow.push({
          path: file.path,
          reason: `${index > 0 ? "its end is " : ""}beyond --max-parts ${maxParts}`,
        });
        break;
      }
    }
  }
  return plan;
}

function skipRules({ ignore, mayRead }: PlanLimits): (file: ChangedFile) => string | undefined {
  const isGenerated = globMatcher(GENERATED);
  const isIgnored = globMatcher(ignore.flatMap((glob) => [glob, `${glob.replace(/\/$/, "")}/**`]));
  return ({ path, isBinary }) => {
    if (isIgnored(path)) return "--ignore";
    if (isBinary) return "binary";
    if (isGenerated(path)) return "generated";
    return mayRead(path) ? undefined : "hidden by policy";
  };
}

/** A file is one section, unless it is longer than a part. */
function sectionsOf({ heading, lines }: ChangedFile, maxChars: number): string[] {
  const sections: string[] = [];
  let section = heading;
  for (const line of lines) {
    if (section.length + line.length >= maxChars) {
      sections.push(section);
      section = `${heading}, continued`;
    }
    section += `\n${line}`;
  }
  return [...sections, section];
}
