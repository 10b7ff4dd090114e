// Usage: node client.js HOST:PORT PROTOCOL
import assert from "node:assert/strict";
import { createClient } from "redis";

const [address, protocol] = process.argv.slice(2);
const client = await createClient({ url: `redis://${address}`, name: "shop", RESP: Number(protocol) }).connect();
const filter = `node${protocol}`;

assert.equal(await client.bf.reserve(filter, 1e-9, 10000), "OK");
assert.equal(await client.bf.add(filter, "a"), true);
assert.deepEqual(await client.bf.mAdd(filter, ["a", "é"]), [false, true]);
assert.deepEqual(await client.bf.insert(filter, ["c"], { NOCREATE: true }), [true]);
assert.equal(await client.bf.exists(filter, "z"), false);
assert.deepEqual(await client.bf.mExists(filter, ["é", "z"]), [true, false]);
assert.equal(await client.bf.card(filter), 3);
assert.equal((await client.bf.info(filter))["Number of items inserted"], 3);

const keys = Array.from({ length: 50 }, (_, i) => `id:${i}`);
const answers = await Promise.all(keys.flatMap((key) => [client.bf.exists(filter, key), client.bf.add(filter, key)]));
assert.deepEqual(answers, answers.map((_, i) => i % 2 === 1));

await assert.rejects(client.bf.exists("unknown", "a"), /--resp-compat/);
assert.equal(await client.del(filter), 1);
await client.close();
console.log("done");
