import assert from "node:assert/strict";
import { InputError } from "../../cli/command";
import { dispatch, invocationOf } from "../../cli/dispatch";
import { command as kubeconfig } from "../../cli/kubeconfig";
import { run } from "../support/stack";

describe("the command line", () => {
  it("gives a command its arguments, values and switches", () => {
    assert.deepEqual(invocationOf("kubeconfig", kubeconfig, ["-s", "prod", "web", "--output=a", "--permanent"]), {
      args: ["web"],
      values: { stack: "prod", output: "a" },
      switches: new Set(["permanent"]),
    });
  });

  const refusals: [string[], RegExp][] = [
    [["rendr"], /did you mean render\?/],
    [["render"], /FILE is missing\nUsage: seedbed render FILE \[--at TIME\] \[--json\]/],
    [["render", "a", "b"], /"b" is one argument too many/],
    [["render", "a", "--jsn"], /did you mean --json\?/],
    [["status", "--stack", "--json"], /--stack needs a NAME/],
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
