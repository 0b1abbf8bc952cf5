import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { ROOT } from "./support/stack";

/** The schema's rules name the type that its fields make up, which loads nothing. */
const SCHEMA = /^components\/(spec|clouds|addons\/catalog)\//;

describe("the sources", () => {
  it("import each other in no circle", () => {
    const files = ["agent", "cli", "components", "policy", "provider"].flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).flatMap((file) =>
        String(file).endsWith(".ts") ? join(folder, String(file)) : [],
      ),
    );
    const importsOf = (file) =>
      [...readFileSync(join(ROOT, file), "utf8").matchAll(/^(?:im|ex)port (type )?[^;=]*?from "(\.[^"]*)";/gm)].flatMap(
        ([, isType, module]) => {
          const path = !(isType && SCHEMA.test(file)) && join(dirname(file), module);
          return files.filter((one) => one === `${path}.ts` || one === `${path}/index.ts`);
        },
      );
    const [circles, done] = [[], new Set()];
    function visit(file, way = []) {
      if (way.includes(file)) circles.push([...way.slice(way.indexOf(file)), file].join(" > "));
      if (way.includes(file) || done.has(file)) return;
      for (const next of importsOf(file)) visit(next, [...way, file]);
      done.add(file);
    }
    files.forEach((file) => visit(file));
    assert.ok(done.size > 200);
    assert.deepEqual(circles, []);
  });
});
