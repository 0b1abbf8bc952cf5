import assert from "node:assert/strict";
import { InputError } from "../../cli/command";
import { dispatch } from "../../cli/dispatch";
import { command as kubeconfig } from "../../cli/kubeconfig";
import { run } from "../support/stack";

describe("the command line", () => {
  it("gives a command its arguments, values and switches", async () => {
    let invocation;
    const command = { ...kubeconfig, run: async (given) => ((invocation = given), 3) };
    const words = ["kubeconfig", "-s", "prod", "web", "--output=a", "--permanent"];
    assert.equal(await dispatch(words, { kubeconfig: { summary: "", load: () => ({ command }) } }), 3);
    assert.deepEqual(invocation, {
      args: ["web"],
      values: { stack: "prod", output: "a" },
      switches: new Set(["permanent"]),
    });
  });

  const refusals: [string[], RegExp][] = [
    [[], /Commands:\n +init +Write/],
    [["rendr"], /Did you mean render\?/],
    [["render"], /missing required argument 'FILE'\nUsage: seedbed render \[options\] <FILE>/],
    [["render", "a", "b"], /too many arguments/],
    [["render", "a", "--jsn"], /Did you mean --json\?/],
    [["status", "--stack", "--json"], /--stack.* needs a NAME/],
    [["status", "--stack="], /--stack.* needs a NAME/],
    [["kubeconfig", "web", "--ttl", "5m"], /--ttl: "5m" is not a duration between 10m and 720h/],
  ];
  for (const [words, expected] of refusals) {
    it(`refuses: seedbed ${words.join(" ")}`, () =>
      assert.rejects(dispatch(words), (error) => error instanceof InputError && expected.test(error.message)));
  }

  it("ends with status 2 and only the message for a wrong file", async () => {
    const { code, stdout, output } = await run("node", ["bin/seedbed.js", "render", "Pulumi.none.yaml"]);
    assert.deepEqual(
      [code, stdout, output],
      [2, "", "Pulumi.none.yaml: does not exist; give the path of a Pulumi.<stack>.yaml\n"],
    );
  });
});
