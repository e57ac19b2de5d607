import { shellQuoted } from "../../../src/base/text.ts";
import { archive } from "./archives.ts";
import type { Bug, Toolchain } from "./bug.ts";

const PYTHON: Toolchain = {
  language: "Python",
  needs: "Python 3.11 or later with pip and venv",
  probe: "python3 -c 'import ensurepip, pip, sys; sys.exit(sys.version_info < (3, 11))'",
  setup(dependencies) {
    if (dependencies.length === 0) return ["python3 -m venv --without-pip .venv"];
    const wheels = dependencies.map(({ file }) => shellQuoted(file)).join(" ");
    return ["python3 -m venv .venv", `pip install --quiet --no-index --no-deps ${wheels}`];
  },
  ignored: [".venv/", ".pytest_cache/", "__pycache__/"],
  env: { PATH: ".venv/bin:$PATH", PYTHONPATH: "$PWD/src:$PWD" },
};

const PYTEST = [
  archive("wheel", "pytest", "8.3.5", "c69214aa47deac29fad6c2a4f590b9c4a9fdb16a403176fe154b79c0b4d4d820"),
  archive("wheel", "iniconfig", "2.0.0", "b6a85871a79d2e3b22d2d1b94ac2824226a63c6b741c88f7ae975f18b6778374"),
  archive("wheel", "packaging", "24.2", "09abb1bccd265c01f4a3aa3f7a7db064b36514d2cba19a2f694fe6150451a759"),
  archive("wheel", "pluggy", "1.5.0", "44e1ad92c8ca002de6377e165f3e0f1be63266ab4d554740532335b9d75ea669"),
];

export const PYTHON_BUGS: readonly Bug[] = [
  {
    name: "pathspec",
    report: "Since the last release, PathSpec.match_file() returns None for a file that no pattern matches. It used " +
      "to return False, and our code compares the result with that.",
    broken: archive("sdist", "pathspec", "0.12.0", "c57e16065a97b7beb175f13c84d27cb05f7b7315741c2fbd5de541042f4ea6e1"),
    fixed: archive("sdist", "pathspec", "0.12.1", "a482d51503a1ab33b1c67a6c3813a26953dbdc71c31dacaef9a838c4e29f5712"),
    tests: ["tests"],
    solution: ["pathspec"],
    command: "python -m unittest",
    toolchain: PYTHON,
  },
  {
    name: "python-dotenv",
    report:
      'For the line `KEY= # set this later`, KEY gets the value "# set this later". It should be empty. A value ' +
      "such as `COLOR=#fff` must go on working.",
    broken: archive(
      "sdist",
      "python-dotenv",
      "1.2.3",
      "a20a594dabeaa385725aa239d5244871c143ecb356add8a20fcf23773a6c3a35",
    ),
    fixed: archive(
      "sdist",
      "python-dotenv",
      "1.2.4",
      "f0d53e69935a851c0dcc78f3ab7aaccd8cabef0b92382b576b824212902873c0",
    ),
    tests: ["tests/test_parser.py"],
    solution: ["src/dotenv"],
    command: "pytest -q tests/test_parser.py tests/test_variables.py",
    dependencies: [
      ...PYTEST,
      archive("wheel", "click", "8.1.8", "63c132bbbed01578a06712a2d1f497bb62d9c1c0d329b7903a866228027263b2"),
    ],
    toolchain: PYTHON,
  },
  {
    name: "pyjwt",
    report: 'Our load balancer issues tokens whose segments end in "=" padding. They used to verify, and now raise ' +
      '"DecodeError: Invalid crypto padding". Segments with other stray characters must still be rejected.',
    broken: archive("sdist", "pyjwt", "2.15.0", "b11c5f9791d7bf51c2b39a81ed669f6b2dbbd669df2942f6c60167e9e3d1abe4"),
    fixed: archive("sdist", "pyjwt", "2.15.1", "4f259e80cdfb6b3fc18a7de51fd1ef9ec79652f25019bae68975ca2468a34df8"),
    tests: ["tests"],
    solution: ["jwt"],
    command: "pytest -q tests/test_api_jws.py tests/test_api_jwt.py tests/test_utils.py",
    dependencies: PYTEST,
    toolchain: PYTHON,
  },
  {
    name: "cachetools",
    report:
      "We use a TTLCache with the wall clock as its timer. After the clock was set back, storing an item in the " +
      "full cache raised KeyError.",
    broken: archive("sdist", "cachetools", "7.3.5", "9007c4cc5355af447bf43df8154c1ab4ba411db5372711c9294825fc8ddfa35a"),
    fixed: archive("sdist", "cachetools", "7.3.6", "19ffdb620f3bca019c2d504537644053200307889a2da225ce7bc1ab769ab309"),
    tests: ["tests"],
    solution: ["src/cachetools"],
    command: "python -m unittest tests.test_cache tests.test_lru tests.test_tlru tests.test_ttl",
    toolchain: PYTHON,
  },
  {
    name: "tomlkit",
    report: "When the parts of a table are spread over a document, as with [bar.a.b], then [foo], then [bar.a], " +
      '`del doc["bar"]["a"]` leaves some of them in the output. Assigning a new value to that key leaves old parts too.',
    broken: archive("sdist", "tomlkit", "0.13.1", "1be06879860054a26faba7acf2af62b45c94aa43b00a5f87fc445c5f930ad754"),
    fixed: archive("sdist", "tomlkit", "0.13.2", "fff5fe59a87295b278abd31bec92c15d9bc4a06885ab12bcea52c71119392e79"),
    tests: ["tests"],
    solution: ["tomlkit"],
    command: "pytest -q tests/test_api.py tests/test_items.py tests/test_toml_document.py",
    dependencies: PYTEST,
    toolchain: PYTHON,
  },
  {
    name: "sqlparse",
    report:
      "sqlparse.split() returns a script that starts with `BEGIN TRANSACTION;` as one statement. Also, a statement " +
      "that exceeds the grouping limits comes back half parsed with no sign of it, where we would expect SQLParseError.",
    broken: archive("sdist", "sqlparse", "0.5.4", "4396a7d3cf1cd679c1be976cf3dc6e0a51d0111e87787e7a8d780e7d5a998f9e"),
    fixed: archive("sdist", "sqlparse", "0.5.5", "e20d4a9b0b8585fdf63b10d30066c7c94c5d7a7ec47c889a2d83a3caa93ff28e"),
    tests: ["tests"],
    solution: ["sqlparse"],
    command: "pytest -q tests",
    dependencies: PYTEST,
    toolchain: PYTHON,
  },
  {
    name: "parse",
    report: 'Dates and times go wrong in several ways. "{:%m-%d}" cannot parse "02-29" even in a leap year, and %j ' +
      "is a day off then. An offset with 60 minutes or more is accepted. Fields that follow a format with %z get the " +
      'wrong text. A lower-case "pm" is ignored, and a lower-case "z" for UTC raises an error.',
    broken: archive("sdist", "parse", "1.22.3", "7e79bb39c72c3bf1613510fd5cdffe5baa9a7873892bef1d4566f1672c8a42f4"),
    fixed: archive("sdist", "parse", "1.22.4", "706d458feed5a81b02768d3156e8070baf6cee7d150a3a3c0cd43101a875c3b5"),
    tests: ["tests"],
    solution: ["parse"],
    // The project's own options need a coverage plugin.
    command: "pytest -q -o addopts= tests",
    dependencies: PYTEST,
    toolchain: PYTHON,
  },
  {
    name: "mistune",
    report: "With the abbr plugin, backslash escapes are lost: `\\*a*` is rendered as emphasis. Also, the include " +
      "directive mishandles Markdown files with Windows line endings.",
    broken: archive("sdist", "mistune", "3.3.0", "3074ec4c61b384abe725128e4dcbb483f5a09cc4632012505cdee655d3a113b9"),
    fixed: archive("sdist", "mistune", "3.3.1", "7d2108b532850ab81d3e92a5566abe1168f4f27c0c9dbe914e02d1d06e2a0288"),
    tests: ["tests"],
    solution: ["src/mistune"],
    command:
      "python -m unittest tests.test_plugins tests.test_directives tests.test_security_include tests.test_syntax",
    toolchain: PYTHON,
  },
];
