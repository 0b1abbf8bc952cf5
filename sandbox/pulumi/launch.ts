/** How the stock language host starts a program and a plugin, as plain values. */
import type { ProgramInfo, RunPluginRequest, RunRequest } from "@pulumi/pulumi/proto/language_pb";
import { parse } from "shell-quote";

export interface Launch {
  /** Arguments for Node. */
  readonly args: string[];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

export function programLaunch(request: RunRequest, engine: string): Launch {
  const { info, cwd, options } = describe(request.getInfo());
  const flags = {
    monitor: request.getMonitorAddress(),
    engine,
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": info.getRootDirectory(),
    stack: request.getStack(),
    pwd: cwd,
    parallel: String(request.getParallel()),
  };
  const args = [
    ...parse(options.nodeargs ?? "", (name) => `$${name}`).filter((word) => typeof word === "string"),
    require.resolve("@pulumi/pulumi/cmd/run", { paths: [cwd] }),
    ...Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}`, value] : [])),
    ...(request.getDryrun() ? ["--dry-run"] : []),
    info.getEntryPoint(),
    ...request.getArgsList(),
  ];
  const env = {
    ...process.env,
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
    PULUMI_NODEJS_TYPESCRIPT: options.typescript === false ? undefined : "true",
    PULUMI_NODEJS_TSCONFIG_PATH: options.tsconfig,
  };
  return { args, cwd, env };
}

/** A policy pack or a package. The stock host gives their `nodeargs` no effect, so none must come to rely on them here. */
export function pluginLaunch(request: RunPluginRequest): Launch {
  const { cwd: folder } = describe(request.getInfo());
  const runner = (name: string) => require.resolve(`@pulumi/pulumi/cmd/${name}`, { paths: [folder] });
  const variables = request.getEnvList().map((pair) => pair.split(/=(.*)/s, 2) as [string, string]);
  const env = { ...process.env, ...Object.fromEntries(variables) };
  return request.getKind() === "analyzer"
    ? { args: [runner("run-policy-pack"), ...request.getArgsList(), folder], cwd: folder, env }
    : { args: [runner("run-plugin"), folder, ...request.getArgsList()], cwd: request.getPwd(), env };
}

interface RuntimeOptions {
  readonly typescript?: boolean;
  readonly tsconfig?: string;
  readonly nodeargs?: string;
}

function describe(info?: ProgramInfo): { info: ProgramInfo; cwd: string; options: RuntimeOptions } {
  if (!info) throw new Error("the engine did not say which program to run");
  return { info, cwd: info.getProgramDirectory(), options: info.getOptions()?.toJavaScript() ?? {} };
}
