// Rules are written by users and tried on text from the model, so a backtracking engine could be made to hang, and
// RE2 has no look-ahead. This runs all paths of an automaton at once: time is text length times expression size.
import { codeBefore, type Expression, UnsupportedExpression } from "./syntax.ts";

const MAX_STATES = 50_000;
/** About half a second of work. */
const MAX_STEPS = 30_000_000;

type State =
  & { visited: number }
  & (
    | { type: "accept" }
    | { type: "fork"; ways: State[] }
    | { type: "character"; fits(code: number): boolean; next: State }
    | { type: "anchor"; holds(text: string, at: number): boolean; next: State }
    | { type: "look"; automaton: Automaton; negated: boolean; next: State }
  );
type Automaton = { start: State; backward: boolean };

/** Whether the expression matches anywhere in the text; undefined if finding out would take too long. */
export type Search = (text: string) => boolean | undefined;

export function compileSearch(expression: Expression): Search {
  let size = 0;
  let generation = 0;

  function buildAutomaton(whole: Expression, backward: boolean): Automaton {
    function build(part: Expression, next: State): State {
      if (++size > MAX_STATES) throw new UnsupportedExpression("too many repeats");
      switch (part.type) {
        case "character":
        case "anchor":
          return { ...part, next, visited: 0 };
        case "sequence":
          return (backward ? part.items : part.items.toReversed()).reduce((after, item) => build(item, after), next);
        case "choice":
          return { type: "fork", ways: part.items.map((item) => build(item, next)), visited: 0 };
        case "look":
          // Matched backward, a look-ahead ends at each position where it holds, so one pass finds all of them.
          return {
            type: "look",
            automaton: buildAutomaton(part.item, !part.behind),
            negated: part.negated,
            next,
            visited: 0,
          };
        case "repeat": {
          let entry = next;
          if (part.max === Infinity) {
            entry = { type: "fork", ways: [next], visited: 0 };
            entry.ways.push(build(part.item, entry));
          } else {
            for (let count = part.min; count < part.max; count++) {
              entry = { type: "fork", ways: [next, build(part.item, entry)], visited: 0 };
            }
          }
          for (let count = 0; count < part.min; count++) entry = build(part.item, entry);
          return entry;
        }
      }
    }
    return { start: build(whole, { type: "accept", visited: 0 }), backward };
  }

  const main = buildAutomaton(expression, false);
  return (text) => {
    const tables = new Map<Automaton, Uint8Array>();
    let steps = 0;

    function buildTable(automaton: Automaton): Uint8Array {
      let table = tables.get(automaton);
      if (!table) {
        table = new Uint8Array(text.length + 1);
        run(automaton, table);
        tables.set(automaton, table);
      }
      return table;
    }

    /** Marks in `ends` each place at which a match ends. Without `ends`, stops at the first. */
    function run({ start, backward }: Automaton, ends?: Uint8Array): boolean {
      let pending: State[] = [];
      let following: State[] = [];
      for (let at = backward ? text.length : 0; steps < MAX_STEPS;) {
        const code = backward ? codeBefore(text, at) : text.codePointAt(at);
        const now = ++generation;
        for (let state: State | undefined = start; state; state = pending.pop()) {
          if (state.visited === now) continue;
          state.visited = now;
          steps++;
          switch (state.type) {
            case "accept":
              if (!ends) return true;
              ends[at] = 1;
              break;
            case "fork":
              for (const way of state.ways) pending.push(way);
              break;
            case "character":
              if (code !== undefined && state.fits(code)) following.push(state.next);
              break;
            case "anchor":
              if (state.holds(text, at)) pending.push(state.next);
              break;
            case "look":
              if ((buildTable(state.automaton)[at] === 1) !== state.negated) pending.push(state.next);
          }
        }
        if (code === undefined) break;
        at += (backward ? -1 : 1) * (code > 0xffff ? 2 : 1);
        [pending, following] = [following, pending];
      }
      return false;
    }

    const found = run(main);
    return steps < MAX_STEPS ? found : undefined;
  };
}
