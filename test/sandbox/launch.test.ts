import assert from "node:assert/strict";
import { ProgramInfo, RunPluginRequest, RunRequest } from "@pulumi/pulumi/proto/language_pb";
import { Struct, type JavaScriptValue } from "google-protobuf/google/protobuf/struct_pb";
import { checkout } from "../../sandbox/layout";
import { pluginLaunch, programLaunch } from "../../sandbox/pulumi/launch";

describe("the stand-in language host", () => {
  const info = (options: Record<string, JavaScriptValue>): ProgramInfo =>
    new ProgramInfo()
      .setRootDirectory("/root")
      .setProgramDirectory(checkout)
      .setEntryPoint("index.ts")
      .setOptions(Struct.fromJavaScript(options));
  const launch = (options: Record<string, JavaScriptValue>, request = new RunRequest()) =>
    programLaunch(request.setInfo(info(options)), "engine:1");

  it("gives nodeargs to Node, split as a shell would", () => {
    assert.deepEqual(launch({ nodeargs: '--require "a b"' }).args.slice(0, 3), [
      "--require",
      "a b",
      require.resolve("@pulumi/pulumi/cmd/run"),
    ]);
  });

  it("turns ts-node on unless the project turns it off", () => {
    assert.equal(launch({}).env.PULUMI_NODEJS_TYPESCRIPT, "true");
    assert.equal(launch({ typescript: false }).env.PULUMI_NODEJS_TYPESCRIPT, undefined);
  });

  it("tells the program about the run", () => {
    const request = new RunRequest()
      .setOrganization("acme")
      .setParallel(8)
      .setDryrun(true)
      .setConfigsecretkeysList(["p:key"]);
    request.getConfigMap().set("p:key", "value");
    const { args, env } = launch({}, request);
    assert.match(
      args.join(" "),
      /--engine engine:1 --organization acme --root-directory \/root .*--parallel 8 --dry-run index\.ts$/,
    );
    assert.deepEqual([env.PULUMI_CONFIG, env.PULUMI_CONFIG_SECRET_KEYS], ['{"p:key":"value"}', '["p:key"]']);
  });

  it("starts a policy pack in its own folder, without nodeargs", () => {
    const request = new RunPluginRequest()
      .setInfo(info({ nodeargs: "--inspect" }))
      .setKind("analyzer")
      .setArgsList(["engine:1"])
      .setEnvList(["A=b=c"]);
    const { args, cwd, env } = pluginLaunch(request);
    assert.deepEqual(args, [require.resolve("@pulumi/pulumi/cmd/run-policy-pack"), "engine:1", checkout]);
    assert.deepEqual([cwd, env.A], [checkout, "b=c"]);
  });
});
