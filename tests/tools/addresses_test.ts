import assert from "node:assert/strict";
import { addressProblem, parseNetworks, urlProblem } from "../../src/policy/addresses.ts";
import { hostOf } from "../../src/policy/domains.ts";

// These are only judged. Nothing here opens a connection.
const problem = (text) => urlProblem(new URL(text)) ?? addressProblem(hostOf(new URL(text)));

Deno.test("an address that is not public is refused in every spelling", () => {
  const hosts =
    `127.0.0.1 127.1 0x7f.1 2130706433 017700000001 127.0.0.1. 0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254
    100.64.0.1 192.0.0.192 198.18.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [::127.0.0.1] [::8.8.8.8]
    [::ffff:10.0.0.1] [2002:a9fe:a9fe::] [64:ff9b::a00:1] [64:ff9b:1::1] [2001::1] [2001:db8::1] [fd00:ec2::254] [fe80::1]
    [fec0::1] [ff02::1]`;
  for (const host of hosts.split(/\s+/)) {
    assert.match(problem(`http://${host}/`) ?? "", /is not a public address/, host);
  }
});

Deno.test("public addresses pass, also when wrapped in IPv6", () => {
  for (const host of ["8.8.8.8", "172.32.0.1", "[2606:4700::1111]", "[::ffff:8.8.8.8]", "[64:ff9b::808:808]"]) {
    assert.equal(problem(`https://${host}/`), undefined, host);
  }
});

Deno.test("local names, other schemes and credentials are refused before any lookup", () => {
  for (
    const host of ["localhost", "LOCALHOST.", "wiki", "a.localhost", "nas.local", "a.localdomain", "db.corp.Internal."]
  ) {
    assert.match(urlProblem(new URL(`http://${host}/`)), /is a local name/, host);
  }
  assert.match(urlProblem(new URL("file:///notes.txt")), /only http and https/);
  assert.match(urlProblem(new URL("https://me:secret@example.com/")), /user name or password/);
  assert.equal(urlProblem(new URL("https://internal.example.com:8443/")), undefined);
});

Deno.test("allowed networks open just themselves, and a malformed one is named", () => {
  const allowed = parseNetworks(["10.1.0.0/16", "192.168.0.7", "fd12::/16"]);
  const passes = (address) => addressProblem(address, allowed) === undefined;
  assert.deepEqual(["10.1.2.3", "::ffff:10.1.2.3", "192.168.0.7", "fd12::1"].filter((address) => !passes(address)), []);
  assert.deepEqual(["10.2.0.1", "192.168.0.8", "fd13::1", "::1"].filter(passes), []);
  for (const entry of ["10/8", "10.0.0.0/33", "wiki.corp"]) {
    assert.throws(() => parseNetworks([entry]), /is not a network/);
  }
});
