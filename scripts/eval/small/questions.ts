import { lines, type SmallTask } from "./small_task.ts";

const requests = Array.from({ length: 400 }, (_, index) => `GET /page/${index} ${index % 11 === 0 ? 500 : 200}`);

export const QUESTIONS: readonly SmallTask[] = [
  {
    kind: "question",
    name: "read-a-value",
    prompt: "Which version does package.json give?",
    files: { "package.json": lines("{", '  "name": "lantern",', '  "version": "3.14.7"', "}") },
    answer: "3.14.7",
  },
  {
    kind: "question",
    name: "find-a-definition",
    prompt: "What is the name of the file, without its folder, that defines the shell function rotate_logs?",
    files: {
      "lib/disk.sh": lines("free_space() { df .; }"),
      "lib/upkeep.sh": lines("rotate_logs() { mv app.log app.log.1; }"),
      "lib/logs.sh": lines("show_logs() { cat app.log; }"),
      "nightly.sh": lines("rotate_logs"),
    },
    answer: "upkeep.sh",
  },
  {
    kind: "question",
    name: "look-up-a-row",
    prompt: "According to stock.csv, on which shelf are the hinges?",
    files: { "stock.csv": lines("item,count,shelf", "bolts,120,A4", "hinges,35,F9", "washers,800,C2") },
    answer: "F9",
  },
  {
    kind: "question",
    name: "follow-a-reference",
    prompt: "main.conf names the active profile. How many retries does that profile allow?",
    files: {
      "main.conf": lines("profile = profiles/staging.conf"),
      "profiles/local.conf": lines("retries = 1"),
      "profiles/staging.conf": lines("retries = 17"),
      "profiles/live.conf": lines("retries = 4"),
    },
    answer: "17",
  },
  {
    kind: "question",
    name: "count-matches",
    prompt: "How many requests in access.log ended with the status 500?",
    files: { "access.log": lines(...requests) },
    answer: "37",
  },
];
