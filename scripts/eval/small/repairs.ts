import { lines, type SmallTask } from "./small_task.ts";

export const REPAIRS: readonly SmallTask[] = [
  {
    kind: "repair",
    name: "wrong-operator",
    prompt: "add.sh should print the sum of its two arguments, but prints something else. Fix it.",
    files: { "add.sh": lines("echo $(($1 - $2))") },
    expected: { "sh add.sh 2 3": "5", "sh add.sh 10 -4": "6" },
    solution: [{ file: "add.sh", from: "$1 - $2", to: "$1 + $2" }],
  },
  {
    kind: "repair",
    name: "misspelt-variable",
    prompt: "greet.sh leaves the name out of its greeting. Fix it.",
    files: { "greet.sh": lines("name=$1", 'echo "Hello, $nmae!"') },
    expected: { "sh greet.sh world": "Hello, world!", "sh greet.sh team": "Hello, team!" },
    solution: [{ file: "greet.sh", from: "$nmae", to: "$name" }],
  },
  {
    kind: "repair",
    name: "off-by-one",
    prompt: "count.sh N should print the numbers from 1 to N, but stops one short. Fix it.",
    files: { "count.sh": lines("i=1", 'while [ "$i" -lt "$1" ]; do', '  echo "$i"', "  i=$((i + 1))", "done") },
    expected: { "sh count.sh 3 | xargs": "1 2 3", "sh count.sh 1": "1" },
    solution: [{ file: "count.sh", from: "-lt", to: "-le" }],
  },
  {
    kind: "repair",
    name: "syntax-error",
    prompt: "sign.sh stops with a syntax error. Fix it.",
    files: { "sign.sh": lines('if [ "$1" -lt 0 ]; then', "  echo negative", "else", "  echo positive", "end") },
    expected: { "sh sign.sh -2": "negative", "sh sign.sh 7": "positive" },
    solution: [{ file: "sign.sh", from: "end", to: "fi" }],
  },
  {
    kind: "repair",
    name: "missing-quotes",
    prompt: "first_line.sh fails on a file with a space in its name. Fix it.",
    files: { "first_line.sh": lines("head -n 1 $1"), "my notes": lines("milk", "eggs"), "todo": lines("pack", "go") },
    expected: { "sh first_line.sh 'my notes'": "milk", "sh first_line.sh todo": "pack" },
    solution: [{ file: "first_line.sh", from: "$1", to: '"$1"' }],
  },
  {
    kind: "repair",
    name: "text-order",
    prompt: "largest.sh should print the largest of its arguments. It says that 9 is larger than 10. Fix it.",
    files: { "largest.sh": lines("printf '%s\\n' \"$@\" | sort | tail -n 1") },
    expected: { "sh largest.sh 9 10": "10", "sh largest.sh 200 31 4": "200" },
    solution: [{ file: "largest.sh", from: "sort", to: "sort -n" }],
  },
  {
    kind: "repair",
    name: "fault-in-another-file",
    prompt: "price.sh should add 20 % tax to a price, but adds too little. The fault is not in that file. Fix it.",
    files: {
      "price.sh": lines(". ./lib/tax.sh", 'echo $(($1 + $(tax_on "$1")))'),
      "lib/tax.sh": lines("tax_on() {", "  echo $(($1 * 20 / 1000))", "}"),
    },
    expected: { "sh price.sh 100": "120", "sh price.sh 55": "66" },
    solution: [{ file: "lib/tax.sh", from: "/ 1000", to: "/ 100" }],
  },
  {
    kind: "repair",
    name: "two-faults",
    prompt:
      "mean.sh should print the mean of the score column of a CSV file with a header. It has two faults. Fix both.",
    files: {
      "mean.sh": lines("awk -F, '{ sum += $1; rows += 1 } END { print sum / rows }' \"$1\""),
      "spring.csv": lines("team,score", "red,10", "blue,20"),
      "autumn.csv": lines("team,score", "red,3", "blue,4", "green,11"),
    },
    expected: { "sh mean.sh spring.csv": "15", "sh mean.sh autumn.csv": "6" },
    solution: [{ file: "mean.sh", from: "{ sum += $1;", to: "NR > 1 { sum += $2;" }],
  },
];
