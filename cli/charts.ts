/** The objects of a stack's local charts, for the commands that have no engine. Helm's own program makes them. */
import { execFile, type ExecFileException } from "node:child_process";
import { promisify } from "node:util";
import { parseAllDocuments } from "yaml";
import { CHART_FOLDERS, shownObjects } from "../components/kubernetes/charts";
import { isChart, STASH } from "../components/kubernetes/effects";
import { stableKinds } from "../components/kubernetes/kinds";
import type { StackSpec } from "../components/spec/parse";
import { type Problem, warning } from "../components/spec/problems";
import { effectiveVersion } from "../components/spec/upgrade";
import type { Captured } from "./capture";

async function template(args: readonly string[], values: unknown): Promise<unknown[]> {
  const kinds = stableKinds().map(({ apiVersion, kind }) => `--api-versions=${apiVersion}/${kind}`);
  const running = promisify(execFile)("helm", ["template", "--values=-", ...kinds, ...args], { maxBuffer: 2 ** 28 });
  running.child.stdin?.on("error", () => undefined).end(JSON.stringify(values ?? {}));
  return parseAllDocuments((await running).stdout, { uniqueKeys: false, merge: true }).map(
    (document) => document.toJS() as unknown,
  );
}

/** As the resources that a run would declare for them. */
export async function localCharts(spec: StackSpec, resources: readonly Captured[]) {
  const [copies, warnings] = [[] as Captured[], [] as Problem[]];
  for (const [shoot, settings] of Object.entries(spec.shoots)) {
    for (const [index, { name, namespace, hooks, path }] of settings.addons.charts.entries()) {
      const release = resources.find((one) => isChart(one.type) && one.name === `${shoot}/${name}`);
      if (!release || path === undefined) continue;
      const args = [
        `--namespace=${namespace}`,
        `--kube-version=${effectiveVersion(settings)}`,
        name,
        String(release.inputs.chart),
      ];
      const documents = await template(args, release.inputs.values).catch(
        ({ code, stderr = "" }: ExecFileException) => {
          const reason = code === "ENOENT" ? "helm is not on the PATH; install it" : stderr.trim().split("\n")[0];
          warnings.push(
            warning(
              `shoots.${shoot}.addons.charts.${index}`,
              `its objects are left out here, though a preview has them: ${reason}`,
            ),
          );
          return [];
        },
      );
      for (const [key, input] of Object.entries(shownObjects(documents, { namespace, hooks })))
        copies.push({
          type: STASH,
          name: `${shoot}/${CHART_FOLDERS.own}/${name}/${key}`,
          provider: undefined,
          protect: false,
          inputs: { input },
        });
    }
  }
  return { copies, warnings };
}
