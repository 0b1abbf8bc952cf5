import assert from "node:assert/strict";
import { Batch } from "../../agent/replay";

/** The transactions that etcd gets for these changes. */
async function written(changes) {
  const transactions = [];
  const call = async (_, { success }) => ({ header: { revision: success && transactions.push(success) } });
  const batch = new Batch({ call } as any);
  for (const change of changes) await batch.add(change);
  await batch.commit();
  return transactions.map((writes) => writes.map(({ request_put }) => request_put));
}

describe("replaying the log", () => {
  it("writes each lease of 2,000 nodes once, within etcd's limit for a transaction", async () => {
    const renewals = Array.from({ length: 20_000 }, (_, index) => ({
      key: `node-${index % 2000}`,
      value: String(Math.floor(index / 2000)).padEnd(900),
    }));
    const transactions = await written(renewals);
    assert.equal(Math.max(...transactions.map(({ length }) => length)), 128);
    assert.deepEqual(
      transactions.flat().map(({ value }) => value.trim()),
      Array(2000).fill("9"),
    );
  });

  it("keeps large values in order and under etcd's limit for a request", async () => {
    const large = " ".repeat(2 ** 21);
    const changes = Array.from({ length: 40 }, (_, index) => ({ key: `key-${index % 20}`, value: `${index}${large}` }));
    const transactions = await written(changes);
    assert.ok(transactions.every(({ length }) => length <= 2));
    const last = new Map(transactions.flat().map(({ key, value }) => [key, parseInt(value)]));
    assert.deepEqual(
      [...last.values()],
      Array.from({ length: 20 }, (_, index) => index + 20),
    );
  });
});
