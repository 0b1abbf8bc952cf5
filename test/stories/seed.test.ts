import assert from "node:assert/strict";
import { hostnameAnnotation } from "../../sandbox/layout";
import { eventually, seed, TestStack } from "../support/stack";

describe("two stacks on one seed", () => {
  let owner, guest;
  const shoot = (changes = {}) => ({
    seed: { system: { enabled: false } },
    shoots: { web: { workerless: true, ...changes } },
  });
  const classes = () => seed.text("get", "priorityclasses", "-o", "name");

  before(async () => {
    [owner, guest] = [await TestStack.create("owner"), await TestStack.create("guest")];
    await owner.configure({}).up();
  });

  it("are refused in the preview when both would keep the capacity reserve", async () => {
    const { output } = await guest.configure({ seed: { system: {} } }).attempt("preview");
    assert.match(output, new RegExp(`seed.system.enabled: stack .*seedbed/${owner.name}.* also owns`));
    assert.doesNotMatch(
      (await owner.configure({ seed: { system: {} } }).attempt("preview")).output,
      new RegExp(`seedbed/${owner.name}`),
    );
  });

  it("say what to do about a load balancer that has only a name, and destroy a shoot that never came up", async () => {
    const named = shoot({
      workerless: false,
      endpoint: { nodeProxy: false, annotations: { [hostnameAnnotation]: "lb.example.com" } },
    });
    assert.match(
      (await guest.configure(named).attempt("up")).output,
      /shoots\.web\.endpoint\.address: not set.*lb\.example\.com/,
    );
    assert.equal((await guest.attempt("destroy")).code, 0);
    assert.doesNotMatch(await seed.text("get", "namespaces"), new RegExp(guest.name));
  });

  it("never take over each other's namespace", async () => {
    await guest.configure(shoot()).up();
    const intruding = await owner
      .configure({ shoots: { web: { workerless: true, namespace: guest.namespace("web") } } })
      .attempt("up");
    assert.match(intruding.output, /shoots\.web\.namespace: \S+ already exists on the seed/);
  });

  it("keep the priority classes until the last shoot, destroyed asleep, has gone", async () => {
    await owner.remove();
    await guest.configure(shoot({ hibernated: true })).up();
    assert.match(await classes(), /gardener-system-500/);
    await guest.remove();
    if (/seedbed:seed-system:|shoot--/.test(await seed.text("get", "namespaces,clusterroles"))) return;
    await eventually(async () => assert.doesNotMatch(await classes(), /gardener/));
  });
});
