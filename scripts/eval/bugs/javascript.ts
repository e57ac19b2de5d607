import { shellQuoted } from "../../../src/base/text.ts";
import { archive } from "./archives.ts";
import type { Bug, Toolchain } from "./bug.ts";

const NODE: Toolchain = {
  language: "JavaScript",
  needs: "Node.js 20.15 or later",
  probe: `node -e 'require("node:test")("t.assert exists", (t) => t.assert.ok(true))'`,
  // `npm install` would also fetch each project's linters and benchmarks, in versions that nothing pins.
  setup: (dependencies) =>
    dependencies.map(({ name, file }) =>
      `mkdir -p node_modules/${name} && tar -xzf ${
        shellQuoted(file)
      } -C node_modules/${name} --strip-components=1 --no-same-owner`
    ),
  ignored: ["node_modules/"],
};

export const JAVASCRIPT_BUGS: readonly Bug[] = [
  {
    name: "proxy-addr",
    report: "We trust the proxy fe80::1%proxy0, but requests from fe80::1 on any other interface are trusted too, so " +
      "their X-Forwarded-For header is believed.",
    broken: archive(
      "npm",
      "@fastify/proxy-addr",
      "5.1.2",
      "29f44224a47b700754365205ef0b178c7959efd4cb69349999b56baa984d46cf",
    ),
    fixed: archive(
      "npm",
      "@fastify/proxy-addr",
      "5.1.3",
      "751de9bba7c54102c6ed2368c6a06a64125499030616de097b260690af5fbb86",
    ),
    tests: ["test"],
    solution: ["index.js"],
    command: "node --test --test-reporter=spec test/*.test.js",
    dependencies: [
      archive("npm", "@fastify/forwarded", "3.0.0", "d70171ba1ea6a24ddfba81eb753c4bc758a396ceeb7ebc3b1e53b5d4f647b7c8"),
      archive("npm", "ipaddr.js", "2.2.0", "effc21a40acab3802e61b4a869821eef549d4d9bd5a6ad6f643bacaaf11aa71a"),
    ],
    toolchain: NODE,
  },
  {
    name: "accept-negotiator",
    report:
      "For the header `gzip;q=0, *` and the supported values gzip and br, negotiate() picks gzip, which the client " +
      "has just refused. Other headers that have both `*` and a named value go wrong as well.",
    broken: archive(
      "npm",
      "@fastify/accept-negotiator",
      "2.1.2",
      "820c95579fd6f84dbd796aa21477d991c9f0f86c418c18dac1c43af55d6190e3",
    ),
    fixed: archive(
      "npm",
      "@fastify/accept-negotiator",
      "2.1.3",
      "3359493ab27cfba1e1cf4bb39fff659cede281118490db23de19e6f030897ef0",
    ),
    tests: ["test"],
    solution: ["index.js"],
    command: "node --test --test-reporter=spec test/*.test.js",
    dependencies: [
      archive(
        "npm",
        "@matteo.collina/tspl",
        "0.2.0",
        "a55d60559ca18e817c333dcb92d051d689a92d36b806b4b729a3a735fb233ee1",
      ),
    ],
    toolchain: NODE,
  },
  {
    name: "fast-uri",
    report:
      "Normalizing `mailto://h/a` never settles: each further call of normalize() adds another %2F. parse() reports " +
      "no error for it, although a mailto URI has no authority.",
    broken: archive("npm", "fast-uri", "4.2.0", "36833af0255710d3ced89e04a68decb5543ac461ac9d26beb1f95e333873a601"),
    fixed: archive("npm", "fast-uri", "4.2.1", "5e8f578d8b61a322289028af5ee135edd3dde32bb6c1c870ef4329e4e12601a8"),
    tests: ["test"],
    solution: ["lib"],
    command: "node --test --test-reporter=spec test/mailto*.test.js test/parse.test.js test/serialize.test.js",
    // An old release of tape runs these tests, and has few dependencies.
    dependencies: [
      archive("npm", "tape", "4.0.0", "849956de6a1516f228dc47b268b9dce0da7cabaac59adb4e3eb0c621a1240f8b"),
      archive("npm", "deep-equal", "1.0.1", "679226cbc8173a807e1985410f71a06092f25bea729da142d9fda15a8e085ed0"),
      archive("npm", "defined", "0.0.0", "6f59432a05862e8d2f41cc50d687db795c62f63ef198763debaf27f559db20f0"),
      archive("npm", "inherits", "2.0.4", "d94dbc6c1bb3c5ac0fb12a73ade187108fc60de273a1b754f55044eb5e24afaf"),
      archive("npm", "object-inspect", "1.0.2", "741330897f1332e0a8cd532bab8e6528b0316c05625bbc8e219b66d7a573668b"),
      archive("npm", "resumer", "0.0.0", "9830d5e074876e38d9652bf385d97d9fc469dbf6f86a3275e551f648ad538bc2"),
      archive("npm", "through", "2.3.8", "16b27a8c0fb13e5727356b328d72dbbc5f20bd909252f14d19da344e9354573e"),
    ],
    toolchain: NODE,
  },
  {
    name: "find-my-way",
    report:
      "A request for `*admin` or `:admin` reaches the handler of /admin, and so gets past our proxy's rules. It " +
      "should count as a bad URL. Also, with ignoreTrailingSlash or ignoreDuplicateSlashes, findRoute() and hasRoute() " +
      "miss a route when they are given the very path that it was registered with.",
    broken: archive("npm", "find-my-way", "9.10.1", "907610bef845fbaadd76b3e84b67aa719098d0791f20bb9cc1a8cca3ce9e066e"),
    fixed: archive("npm", "find-my-way", "9.10.2", "85eba7364db72f208f2cc5f9fa805811fd1b8207d1c75dec2985439a9276bbd5"),
    tests: ["test"],
    solution: ["index.js", "lib"],
    command: "node --test --test-reporter=spec test/compile.test.js test/*-route.test.js test/*-url.test.js",
    dependencies: [
      archive(
        "npm",
        "fast-decode-uri-component",
        "1.0.1",
        "de015feadef7113b88f0a56a04f8f7b4f3566d43823adc452216fc081ce8d2a7",
      ),
      archive("npm", "fast-deep-equal", "3.1.3", "b019a0980f27638dc3f85836b0e478f188e00d7a6e5852c0819fa86f56e47b8f"),
      archive("npm", "fast-querystring", "1.1.2", "f165a9cb6994ee56b985821adcab43d858cbad39cfcd3315424a7552b732a722"),
      archive("npm", "ret", "0.5.0", "4a990f0113ddcbc04d77b279730659ccfe5e5d700d014fc584bb09a9f50dff61"),
      archive("npm", "rfdc", "1.4.1", "559af1871d927b198ddfa472da35839ba31b01fdf4645206aae279cab91d566a"),
      archive("npm", "safe-regex2", "5.0.0", "9fc072e1a135e1d2682b0be42ca3b74251d9f4fd08346895560c65e70df9fa50"),
    ],
    toolchain: NODE,
  },
];
