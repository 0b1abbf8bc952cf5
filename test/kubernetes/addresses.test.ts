import assert from "node:assert/strict";
import { BlockList, isIP } from "node:net";
import fc from "fast-check";
import {
  BITS,
  clusterDNSAddress,
  contains,
  familyOf,
  formatAddress,
  formatRange,
  overlaps,
  parseRange,
  rangeOf,
} from "../../components/kubernetes/addresses";

const check = (property) => fc.assert(property, { seed: 20261225, numRuns: 200 });

for (const family of ["IPv4", "IPv6"] as const) {
  describe(`${family} arithmetic`, () => {
    const bits = BITS[family];
    // Few bits vary, so that ranges often meet; the top one keeps clear of the IPv4-mapped addresses.
    const address = fc.array(fc.integer({ min: 0, max: bits - 2 }), { maxLength: 3 }).map((set) =>
      formatAddress(
        family,
        set.reduce((sum, bit) => sum | (1n << BigInt(bit)), 1n << BigInt(bits - 1)),
      ),
    );
    const cidr = fc.tuple(address, fc.integer({ min: 1, max: bits })).map(([host, prefix]) => `${host}/${prefix}`);
    const nodeSays = (range, host) => {
      const list = new BlockList();
      list.addSubnet(range.split("/")[0], Number(range.split("/")[1]), family.toLowerCase() as any);
      return list.check(host, family.toLowerCase() as any);
    };

    it("agrees with Node on which addresses a range holds", () => {
      check(fc.property(cidr, address, (range, host) => contains(rangeOf(range), host) === nodeSays(range, host)));
    });

    it("finds an overlap exactly when one range holds the other's address", () => {
      check(
        fc.property(
          cidr,
          cidr,
          (a, b) => overlaps(rangeOf(a), rangeOf(b)) === (nodeSays(a, b.split("/")[0]) || nodeSays(b, a.split("/")[0])),
        ),
      );
    });

    it("prints a range so that it reads back the same, without host bits", () => {
      check(
        fc.property(cidr, (text) =>
          assert.deepEqual(rangeOf(formatRange(rangeOf(text))), { ...rangeOf(text), address: rangeOf(text).first }),
        ),
      );
    });

    it("puts DNS at the tenth address, or says that there is no room", () => {
      check(
        fc.property(cidr, (text) => {
          if (bits - rangeOf(text).prefix < 4) assert.throws(() => clusterDNSAddress(text), /no room/);
          else assert.equal(rangeOf(`${clusterDNSAddress(text)}/${bits}`).first - rangeOf(text).first, 10n);
        }),
      );
    });
  });
}

describe("reading addresses", () => {
  it("takes nothing that Node does not", () => {
    const text = fc
      .array(fc.constantFrom("0", "1", "01", "255", "256", "f", "0x1", ".", ".", ":", "::"), { maxLength: 9 })
      .map((parts) => parts.join(""));
    check(fc.property(text, (value) => familyOf(value) === undefined || familyOf(value) === `IPv${isIP(value)}`));
  });

  it("refuses forms that programs read differently", () => {
    const forms = [
      "010.0.0.0/8",
      "10.0.0/24",
      "10.0.0.0/08",
      "10.0.0.0/33",
      "10.0.0.0",
      " 10.0.0.0/8",
      "::ffff:a00:0/104",
      "fe80::%eth0/64",
      "fd00::/129",
    ];
    assert.deepEqual(forms.filter(parseRange), []);
  });
});
