// What is generated for platforms that the tests may not be running on.
import assert from "node:assert/strict";
import { seccompFilter, supervisionFilter } from "../../src/sandbox/linux/seccomp.ts";
import { landlockFeatures } from "../../src/sandbox/backends/landlock.ts";
import { seatbeltLauncher } from "../../src/sandbox/backends/seatbelt.ts";

/** Runs a filter as the kernel would, and returns the error that it gives, 0 for none, or "supervisor". */
function errorFrom(filter, architecture, number, ...args) {
  const data = Uint32Array.from([
    number,
    architecture,
    0,
    0,
    ...[0, 1, 2, 3].flatMap((index) => [args[index] ?? 0, 0]),
  ]);
  for (let at = 0, accumulator = 0;; at += 2) {
    const [word, value] = [filter[at], filter[at + 1]];
    const jump = (holds) => at += 2 * (holds ? word >>> 16 & 0xff : word >>> 24);
    switch (word & 0xffff) {
      case 0x20:
        accumulator = data[value / 4];
        break;
      case 0x54:
        accumulator &= value;
        break;
      case 0x15:
        jump(accumulator === value);
        break;
      case 0x35:
        jump(accumulator >= value);
        break;
      default:
        return value === 0x7fc00000 ? "supervisor" : value & 0xffff;
    }
  }
}

const ARCHITECTURES = {
  x86_64: { audit: 0xc000003e, socket: 41, socketpair: 53, kill: 62, openat: 257, read: 0, fchmodat: 268 },
  aarch64: { audit: 0xc00000b7, socket: 198, socketpair: 199, kill: 129, openat: 56, read: 63, fchmodat: 53 },
};

for (const [name, { audit, socket, socketpair, kill, openat, read, fchmodat }] of Object.entries(ARCHITECTURES)) {
  Deno.test(`the ${name} filter refuses what old Landlock leaves open, and nothing ordinary`, () => {
    const own = { process: 50, group: 40, thread: 60 };
    const old = seccompFilter(
      { backend: landlockFeatures(1), network: "off", unixSockets: false, supervised: {} },
      own,
      name,
    );
    const recent = seccompFilter(
      { backend: landlockFeatures(9), network: "loopback", unixSockets: false, supervised: {} },
      own,
      name,
    );
    const refusedBy = (...call) => [old, recent].map((filter) => errorFrom(filter, audit, ...call) !== 0);
    for (const call of [[socket, 1], [socket, 2], [socket, 10], [socketpair, 1, 0x80002], [openat, 0, 0, 0x200]]) {
      assert.deepEqual(refusedBy(...call), [true, false], `${call}`);
    }
    for (const call of [[socket, 40], [socket, 17], [kill, 50], [kill, 60], [kill, -40], [425], [0x40000000 + read]]) {
      assert.deepEqual(refusedBy(...call), [true, true], `${call}`);
    }
    for (const call of [[read], [kill, 51], [socketpair, 1, 0x80001], [openat, 0, 0, 0x241], [socket, 16, 3, 0]]) {
      assert.deepEqual(refusedBy(...call), [false, false], `${call}`);
    }
    const keeping = seccompFilter({ backend: landlockFeatures(9), network: "off", keepsAttributes: true }, own, name);
    assert.deepEqual([recent, keeping].map((filter) => errorFrom(filter, audit, fchmodat)), [0, 1]);
    assert.notEqual(errorFrom(recent, 0x40000003, read), 0);
  });
}

/** The calls that name an address, those that change an attribute, and `sendto`, `setsockopt` and `seccomp`. */
const SUPERVISED_CALLS = {
  x86_64: [[42, 49, 50], [90, 91, 92, 93, 94, 132, 188, 189, 190, 197, 198, 199, 235, 260, 261, 268, 280, 452], [
    44,
    54,
    317,
  ]],
  aarch64: [[200, 201, 203], [5, 6, 7, 14, 15, 16, 52, 53, 54, 55, 88, 452], [206, 208, 277]],
};

for (const [name, [addressCalls, attributeCalls, [sendto, setsockopt, seccomp]]] of Object.entries(SUPERVISED_CALLS)) {
  Deno.test(`the ${name} supervisor gets the calls that it has to judge, and no others`, () => {
    const { audit, socket } = ARCHITECTURES[name];
    const filterFor = (supervised, abi = 2) => supervisionFilter({ backend: landlockFeatures(abi), supervised }, name);
    const handedOver = (filter) =>
      [...Array(512).keys()].filter((call) => errorFrom(filter, audit, call) === "supervisor");
    assert.deepEqual(handedOver(filterFor({ attributes: true })), attributeCalls);
    const [old, recent] = [2, 9].map((abi) => filterFor({ sockets: true }, abi));
    assert.deepEqual(handedOver(old), addressCalls);
    const outcomes = (...call) => [old, recent].map((filter) => errorFrom(filter, audit, ...call));
    assert.deepEqual([outcomes(socket, 10), outcomes(socket, 1)], [["supervisor", "supervisor"], ["supervisor", 0]]);
    for (const call of [[sendto, 3, 0, 0, 0x20000000], [setsockopt, 3, 41, 57], [seccomp, 1, 8], [428]]) {
      assert.ok(outcomes(...call).every((error) => error > 0), `${call}`);
    }
    for (const call of [[sendto, 3, 0, 0, 0x4000], [setsockopt, 3, 6, 1], [seccomp, 1, 1]]) {
      assert.deepEqual(outcomes(...call), [0, 0], `${call}`);
    }
  });
}

Deno.test("a Seatbelt profile denies by default, hides stores last, and takes paths only as parameters", () => {
  const odd = '/work/a") (allow default) ("';
  const limits = { writable: [odd], hidden: ["/home/.ssh"], network: "off", unixSockets: false };
  const [, , profile, ...rest] = seatbeltLauncher(limits);
  const rules = profile.split("\n");
  assert.deepEqual(rest, [`-DWRITABLE0=${odd}`, "-DHIDDEN0=/home/.ssh", "--"]);
  assert.equal(rules[1], "(deny default)");
  assert.match(rules.at(-1), /^\(deny file-read-data file-write\* .*\(param "HIDDEN0"\)/);
  assert.doesNotMatch(profile, /allow default|remote ip|remote unix-socket/);
  assert.match(seatbeltLauncher({ ...limits, network: "on" })[2], /allow network-outbound \(remote ip\)/);
});

Deno.test("a Seatbelt profile opens mktemp's names, and nothing else in the user's temp folder", () => {
  const [, , profile] = seatbeltLauncher({ writable: [], hidden: [], network: "off", unixSockets: false });
  const opened = new RegExp(/\(allow file-write\* \(regex #"(.*)"\)\)/.exec(profile)[1]);
  const names = ["tmp.a1B2c3D4e5", "build.a1B2c3D4/out", "xcrun_db", "agentao-0123456789ab/rg", "com.apple.dock"];
  const isOpen = (name) => opened.test(`/private/var/folders/ab/cd/T/${name}`);
  assert.deepEqual(names.filter(isOpen), names.slice(0, 2));
});
